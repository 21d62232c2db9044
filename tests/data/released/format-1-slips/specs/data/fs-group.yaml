kind: TrainingJob
name: fs-group
team: lab
image: registry.example.com/train:1.0
program: train.py
mounts: {/data: {claim: corpus}}
patch: {pod: {securityContext: {fsGroup: 2000}}}
