# A batch script from Slurm. Its `#SBATCH` lines have become fields, and it runs once on each node.
kind: TrainingJob
name: batch-script
team: demo
script: train.sh
files: ../poc/all_reduce.py
nodes: 2
gpus: 1
timeout: 1h
