# A uv project from a clone, at its locked versions. `setup` fetches some text and trains the tokenizer.
kind: TrainingJob
name: nanochat
team: demo
git: {repo: https://github.com/karpathy/nanochat.git, ref: 92d63d4e8bb4df75c3b71618f31ddde2378b2bcd}
packages: [uv.lock, --extra gpu]
setup: [python -m nanochat.dataset -n 8, python -m scripts.tok_train]
program: -m scripts.base_train
args: {depth: 12, device-batch-size: 16}
env: {HOME: /tmp, NANOCHAT_BASE_DIR: /out}
gpus: 1
mounts: {/out: {keep: 50Gi}}
