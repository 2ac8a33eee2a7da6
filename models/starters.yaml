# Trains the three starter models further on a GPU, side by side on one stream of simulated views and any recordings.
minutes: 14
batch: 96
fresh: 24
pool: 50000
overcast: 0.5
turn: 0.25
optimiser: muon
simulated_share: 0.65
averaged: true
seed: 5
models:
  starter: &mono {input: thermal, start: starter, outlines: 2, learning_rate: 0.002, backbone_learning_rate: 0.001}
  starter-lines: {<<: *mono, input: lines, start: starter-lines}
  starter-fusion: {<<: *mono, network: rtfusion, input: rgb+thermal, start: starter-fusion, smoothness: 0.1, structure: 0.2}
