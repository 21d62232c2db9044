kind: TrainingJob
name: password-in-file
team: lab
image: registry.example.com/ml/a:1
program: t.py
packages: requirements.txt
