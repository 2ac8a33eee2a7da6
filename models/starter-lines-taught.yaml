# A stage of the shipped starter-lines, for one CPU core. It takes recordings and --teacher; see README.md.
minutes: 22
batch: 16
fresh: 4
pool: 12000
turn: 0.25
optimiser: muon
frozen: [conv_dw, stem, stages_0]
simulated_share: 0.96
seed: 9
licence: Apache-2.0
models:
  starter-lines: {input: lines, start: starter-lines, learning_rate: 0.0008, backbone_learning_rate: 0.0004}
