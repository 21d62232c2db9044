kind: TrainingJob
name: titan-sh
git: {repo: https://github.com/pytorch/torchtitan.git, ref: b5bcd76c66d0acb1a08b176d9639425bc55e0b2a}
packages: requirements.txt
command: [./run_train.sh]
gpus: 8
