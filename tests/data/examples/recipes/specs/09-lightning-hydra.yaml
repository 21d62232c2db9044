kind: TrainingJob
name: lightning
git: {repo: https://github.com/ashleve/lightning-hydra-template.git, ref: bddbc24b82ab6ccfa6243e815a49dc5bfe8d4144}
packages: requirements.txt
program: src/train.py
argStyle: key=value
args: {trainer: ddp, trainer.devices: "${{ job.gpus }}", trainer.num_nodes: "${{ job.nodes }}",
  model: {optimizer: {lr: 1e-4}}, +trainer.precision: 16, tags: [mnist, x]}
nodes: 2
gpus: 4
