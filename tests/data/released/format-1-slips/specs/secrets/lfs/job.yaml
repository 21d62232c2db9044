kind: TrainingJob
name: ships-pointer
team: lab
image: registry.example.com/ml/a:1
program: t.py
files: [model.bin]
