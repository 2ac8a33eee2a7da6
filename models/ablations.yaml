# RTFusion and the paper's ablations at a size that suits a CPU, with the same samples and steps for each.
minutes: 10
width: 128
height: 96
batch: 12
fresh: 2
pool: 4000
models:
  full: &full {network: rtfusion, input: rgb+thermal, smoothness: 0.1}
  no-mca: {<<: *full, mca: false}
  no-esem: {<<: *full, esem: false}
  rgb-only: {<<: *full, input: rgb}
  thermal-only: {<<: *full, input: thermal}
