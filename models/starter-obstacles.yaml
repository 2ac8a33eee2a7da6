# A stage of the shipped starter, for one CPU core.
minutes: 33
batch: 24
fresh: 6
pool: 9000
turn: 0.25
optimiser: muon
frozen: [conv_dw, stem, stages_0]
seed: 12
models:
  starter: {input: thermal, start: starter, learning_rate: 0.0015, backbone_learning_rate: 0.0008}
