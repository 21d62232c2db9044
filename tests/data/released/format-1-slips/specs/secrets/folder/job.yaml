kind: TrainingJob
name: ships-ignored
team: lab
image: registry.example.com/ml/a:1
script: train.py
files: [.]
