kind: TrainingJob
name: mylm
files: [../src]
packages: ../pyproject.toml
program: -m mylm.train
gpus: 8
