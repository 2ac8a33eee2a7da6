# A stage of the shipped starter, for one CPU core. It takes recordings and --teacher; see README.md.
minutes: 66
batch: 16
fresh: 5
pool: 8000
turn: 0.25
optimiser: muon
frozen: [conv_dw, stem, stages_0]
simulated_share: 0.66
negatives: 0.35
averaged: true
seed: 20
licence: Apache-2.0
models:
  starter: {input: thermal, start: starter, outlines: 2, learning_rate: 0.001, backbone_learning_rate: 0.0006}
