kind: Overlay
jobs:
  input-misspelt: {env: {A: b}}
  lab/input-overlaid: {labels: {a:b}}
