# The last stage of the shipped starter-fusion, for two CPU cores under torchrun. It takes recordings and --teacher; see README.md.
minutes: 8
batch: 16
fresh: 4
pool: 6000
overcast: 0.5
turn: 0.25
optimiser: muon
frozen: [mono.backbone, conv_dw, stages_0]
simulated_share: 0.65
negatives: 0.35
averaged: true
seed: 24
licence: Apache-2.0
models:
  starter-fusion: {network: rtfusion, input: rgb+thermal, start: starter-fusion, outlines: 2, smoothness: 0.1, structure: 0.2, learning_rate: 0.0006, backbone_learning_rate: 0.0003}
