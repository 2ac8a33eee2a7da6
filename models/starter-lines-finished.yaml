# The last stage of the shipped starter-lines, for one CPU core. It takes recordings and --teacher; see README.md.
minutes: 11
batch: 24
fresh: 8
pool: 8000
turn: 0.25
optimiser: muon
frozen: [conv_dw, stem, stages_0]
simulated_share: 0.8
averaged: true
seed: 23
licence: Apache-2.0
models:
  starter-lines: {input: lines, start: starter-lines, outlines: 2, learning_rate: 0.0003, backbone_learning_rate: 0.00015}
