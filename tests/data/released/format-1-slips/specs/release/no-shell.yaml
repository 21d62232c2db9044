kind: TrainingJob
name: no-shell
team: nlp
image: registry.example.com/train:1.0
gpus: 1
runtime: plain
command: [python, train.py, ">", log]
env: {PATH: "/opt/bin:$PATH"}
