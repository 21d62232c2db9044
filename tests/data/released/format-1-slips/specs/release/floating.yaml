kind: TrainingJob
name: floating
team: nlp
image: registry.example.com/train:latest
program: train.py
gpus: 1
ignore: [image-tag-floating, run-id-in-history]
