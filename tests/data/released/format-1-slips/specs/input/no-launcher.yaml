kind: TrainingJob
name: input-no-launcher
team: lab
runtime: plain
program: /bin/train
launcherArgs: [-u]
