# RTFusion at the paper's size, with the paper's losses.
minutes: 240
width: 640
height: 256
batch: 8
fresh: 8
pool: 64
models:
  rtfusion:
    network: rtfusion
    input: rgb+thermal
    backbone: tiny
    learning_rate: 0.0004
    backbone_learning_rate: 0.0001
    gradient: 0
    smoothness: 0.1
    structure: 0.2
