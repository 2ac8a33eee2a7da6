# The three starter models, at a batch size that suits a CPU.
minutes: 38
batch: 12
fresh: 3
pool: 8000
models:
  starter: {input: thermal}
  starter-lines: {input: lines}
  starter-fusion: {network: rtfusion, input: rgb+thermal, smoothness: 0.1, structure: 0.2}
