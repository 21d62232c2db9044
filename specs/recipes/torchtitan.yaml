# torchtitan from a clone, with its smallest model. Its authors ask for a nightly build of PyTorch.
kind: TrainingJob
name: torchtitan
team: demo
git: {repo: https://github.com/pytorch/torchtitan.git, ref: b5bcd76c66d0acb1a08b176d9639425bc55e0b2a}
packages: requirements.txt
setup: pip install --pre torch --index-url https://download.pytorch.org/whl/nightly/cu130 --force-reinstall
program: -m torchtitan.train
args: {module: llama3, config: llama3_debugmodel, dump_folder: /out, checkpoint.enable: true}
env: {HOME: /tmp, PYTORCH_ALLOC_CONF: "expandable_segments:True"}
nodes: 2
gpus: 1
mounts: {/out: {keep: 50Gi}}
