# A stage of the shipped starter-lines, for one CPU core. It takes recordings and --teacher; see README.md.
minutes: 64
batch: 16
fresh: 5
pool: 8000
turn: 0.25
optimiser: muon
frozen: [conv_dw, stem, stages_0]
simulated_share: 0.72
averaged: true
seed: 21
licence: Apache-2.0
models:
  starter-lines: {input: lines, start: starter-lines, outlines: 2, learning_rate: 0.001, backbone_learning_rate: 0.0006}
