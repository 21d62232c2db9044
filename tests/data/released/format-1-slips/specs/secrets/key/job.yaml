kind: TrainingJob
name: ships-key
team: lab
image: registry.example.com/ml/a:1
program: t.py
files: [deploy]
