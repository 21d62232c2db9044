kind: TrainingJob
name: ttl
team: nlp
image: registry.example.com/train:1.0
program: train.py
gpus: 1
output: jobset
patch: {jobSet: {ttlSecondsAfterFinished: 60}}
