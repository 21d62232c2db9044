kind: TrainingJob
name: input-no-dollar
team: lab
program: t.py
vars: {a: 1}
args: ['{{ vars.a }}']
