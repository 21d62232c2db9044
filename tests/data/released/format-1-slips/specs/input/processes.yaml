kind: TrainingJob
name: input-processes
team: lab
runtime: plain
program: t.py
processes: 2
