kind: TrainingJob
name: sweep
extends: lightning
matrix: {lr: [1e-3, 3e-4], wd: [0, 0.1], seed: [1, 2]}
args:
  model: {optimizer: {lr: "${{ matrix.lr }}", weight_decay: "${{ matrix.wd }}"}}
  seed: ${{ matrix.seed }}
  paths.output_dir: /out
mounts: {/out: {keep: 80Gi, shared: true}}
nodes: 1
gpus: 1
