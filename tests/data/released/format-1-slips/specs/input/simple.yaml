kind: TrainingJob
name: input-simple
team: lab
runtime: plain
command: train $(echo $$)
args: [a]
