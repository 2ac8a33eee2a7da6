# A stage of the shipped starter, for two CPU cores under torchrun. It takes recordings and --teacher; see README.md.
minutes: 24
batch: 16
fresh: 5
pool: 8000
turn: 0.25
optimiser: muon
frozen: [conv_dw, stem, stages_0]
simulated_share: 0.72
negatives: 0.35
seed: 14
licence: Apache-2.0
models:
  starter: {input: thermal, start: starter, learning_rate: 0.0012, backbone_learning_rate: 0.0007}
