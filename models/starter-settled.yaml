# A stage of the shipped starter, for one CPU core.
minutes: 4
batch: 16
fresh: 6
pool: 12000
turn: 0.25
optimiser: muon
frozen: [conv_dw, stem, stages_0]
seed: 11
models:
  starter: {input: thermal, start: starter, learning_rate: 0.00025, backbone_learning_rate: 0.00012}
