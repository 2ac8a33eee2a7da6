# Trains starter-fusion further, gently, on simulated views and one CPU core.
minutes: 61
batch: 16
fresh: 4
pool: 12000
turn: 0.25
optimiser: muon
frozen: [conv_dw, stem, stages_0]
seed: 10
models:
  starter-fusion: {network: rtfusion, input: rgb+thermal, start: starter-fusion, smoothness: 0.1, structure: 0.2, learning_rate: 0.001, backbone_learning_rate: 0.0004}
