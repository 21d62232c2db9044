kind: TrainingJob
name: names-ignored
team: lab
image: registry.example.com/ml/a:1
program: t.py
files: [local.ignored]
