# Lightning, configured by Hydra. `args` become overrides such as `trainer.num_nodes=2`.
kind: TrainingJob
name: lightning-line
team: demo
script: lightning_line.py
packages: [lightning==2.6.6, hydra-core==1.3.8]
argStyle: key=value
args:
  trainer: {num_nodes: "${{ job.nodes }}", devices: "${{ job.processes }}", +max_steps: 100}
  lr: 0.2
  tags: [line, "two nodes"]
nodes: 2
