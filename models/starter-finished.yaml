# A stage of the shipped starter, for one CPU core. It takes recordings and --teacher; see README.md.
minutes: 9
batch: 24
fresh: 8
pool: 8000
turn: 0.25
optimiser: muon
frozen: [conv_dw, stem, stages_0]
simulated_share: 0.68
negatives: 0.35
seed: 17
licence: Apache-2.0
models:
  starter: {input: thermal, start: starter, learning_rate: 0.0004, backbone_learning_rate: 0.0002}
