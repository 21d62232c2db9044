kind: TrainingJob
name: input-unused
team: lab
program: t.py
matrix: {lr: [1, 2]}
