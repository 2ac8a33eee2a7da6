# The teacher on the larger DINOv2, which labelled the photographs. For one CPU core and 12 GB.
minutes: 36
batch: 16
fresh: 4
pool: 5000
turn: 0.2
optimiser: muon
seed: 6
models:
  teacher: {input: thermal, backbone: dinov2-base, learning_rate: 0.003, backbone_learning_rate: 0.003}
