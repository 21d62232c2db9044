kind: TrainingJob
name: input-shell-list
team: lab
runtime: plain
command: [bash, -c, train]
args: [a]
