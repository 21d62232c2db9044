kind: TrainingJob
name: input-shared
team: lab
runtime: piped
sharedRuntime: true
restarts: null
