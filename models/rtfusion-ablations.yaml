# RTFusion and its four ablations at the paper's size, with the same samples and steps for each.
minutes: 720
width: 640
height: 256
batch: 8
fresh: 8
pool: 64
models:
  rtfusion: &full
    network: rtfusion
    input: rgb+thermal
    backbone: tiny
    learning_rate: 0.0004
    backbone_learning_rate: 0.0001
    gradient: 0
    smoothness: 0.1
    structure: 0.2
  no-mca: {<<: *full, mca: false}
  no-esem: {<<: *full, esem: false}
  rgb-only: {<<: *full, input: rgb}
  thermal-only: {<<: *full, input: thermal}
