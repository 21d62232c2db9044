kind: TrainingJob
name: nanogpt
git: {repo: https://github.com/karpathy/nanoGPT.git, ref: 3adf61e154c3fe3fca428ad6bc3818b27a3b8291}
packages: [tiktoken, requests]
setup: python data/shakespeare_char/prepare.py
program: train.py
args: [config/train_shakespeare_char.py, --out_dir=/out, --compile=False, --gradient_accumulation_steps=16]
nodes: 2
gpus: 8
mounts: {/out: {keep: 10Gi}}
