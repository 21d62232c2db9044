kind: TrainingJob
name: input-flow-list
team: lab
program: t.py
args: [--gpus, 0,1]
