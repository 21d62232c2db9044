kind: TrainingJob
name: mpi-on-claim
team: lab
image: registry.example.com/train:1.0
program: train.py
runtime: mpi-distributed
nodes: 2
mounts: {/data: {claim: corpus}, /ckpt: {keep: 1Gi}}
