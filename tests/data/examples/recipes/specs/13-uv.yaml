kind: TrainingJob
name: nanochat
git: {repo: https://github.com/karpathy/nanochat.git, ref: 92d63d4e8bb4df75c3b71618f31ddde2378b2bcd}
packages: [uv.lock, --extra, gpu]
program: -m scripts.base_train
args: {depth: 24, run: dummy, fp8: true}
gpus: 8
