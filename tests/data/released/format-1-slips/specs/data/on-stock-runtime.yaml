kind: TrainingJob
name: on-stock-runtime
team: lab
image: registry.example.com/train:1.0
program: train.py
sharedRuntime: true
