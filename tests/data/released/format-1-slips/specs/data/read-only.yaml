kind: TrainingJob
name: read-only
team: lab
image: registry.example.com/train:1.0
program: train.py
mounts: {/a: {claim: corpus, readOnly: true}, /b: datasets, /c: {job: mpi-on-claim, name: ckpt, readOnly: true}}
