kind: TrainingJob
name: password-in-args
team: lab
image: registry.example.com/ml/a:1
program: t.py
args: {password: madeup}
env: {DB_PASSWORD: madeup}
