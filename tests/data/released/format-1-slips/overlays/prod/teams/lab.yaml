kind: Overlay
jobs:
  lab/input-overlaid: {env: {A: b}}
