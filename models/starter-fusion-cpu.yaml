# Trains starter-fusion further, on simulated views and one CPU core.
minutes: 80
batch: 16
fresh: 3
pool: 8000
optimiser: muon
frozen: [conv_dw, stem, stages_0]
seed: 3
models:
  starter-fusion: {network: rtfusion, input: rgb+thermal, start: starter-fusion, smoothness: 0.1, structure: 0.2, learning_rate: 0.002, backbone_learning_rate: 0.0008}
