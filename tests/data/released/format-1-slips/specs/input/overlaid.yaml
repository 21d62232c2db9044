kind: TrainingJob
name: input-overlaid
team: lab
program: t.py
