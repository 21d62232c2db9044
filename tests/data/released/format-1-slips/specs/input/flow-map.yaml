kind: TrainingJob
name: input-flow-map
team: lab
program: t.py
args: {steps: 10,000, lr:1e-4}
env: {NCCL_IB_HCA: mlx5_0,mlx5_1}
secrets: {HF_TOKEN:hub/token}
