kind: TrainingJob
name: password-in-url
team: lab
image: registry.example.com/ml/a:1
program: t.py
packages: ["--index-url https://ci:madeup@pypi.example.com/simple", numpy]
