kind: TrainingJob
name: input-archived
team: lab
program: t.py
state: archived
args: {lr:1}
