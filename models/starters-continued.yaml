# Trains the shipped starter models further, at a batch size that suits a CPU.
minutes: 21
batch: 10
fresh: 4
pool: 8000
seed: 1
models:
  starter: &gently {input: thermal, start: starter, learning_rate: 0.001, backbone_learning_rate: 0.00025}
  starter-lines: {<<: *gently, input: lines, start: starter-lines}
  starter-fusion: {<<: *gently, network: rtfusion, input: rgb+thermal, start: starter-fusion, smoothness: 0.1, structure: 0.2}
