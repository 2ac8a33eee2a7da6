# The last stage of the shipped starter, for one CPU core. It takes recordings and --teacher; see README.md.
minutes: 12
batch: 24
fresh: 8
pool: 8000
overcast: 0.5
turn: 0.25
optimiser: muon
frozen: [conv_dw, stem, stages_0]
simulated_share: 0.66
negatives: 0.35
averaged: true
seed: 22
licence: Apache-2.0
models:
  starter: {input: thermal, start: starter, outlines: 2, learning_rate: 0.0003, backbone_learning_rate: 0.00015}
