kind: TrainingJob
name: input-piped
team: lab
runtime: plain
command: train | tee log
args: {lr: 1}
