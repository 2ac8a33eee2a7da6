# A slow model that carries over to real frames better than the starters, to label those frames. For one CPU core and 10 GB.
minutes: 13
batch: 8
fresh: 3
pool: 8000
optimiser: muon
seed: 6
models:
  teacher: {input: thermal, backbone: dinov2, learning_rate: 0.003, backbone_learning_rate: 0.003}
