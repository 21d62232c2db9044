kind: TrainingJob
name: titan
git: {repo: https://github.com/pytorch/torchtitan.git, ref: b5bcd76c66d0acb1a08b176d9639425bc55e0b2a}
packages: requirements.txt
program: -m torchtitan.train
launcherArgs: [--local-ranks-filter, 0, --role, rank, --tee, 3]
args: {module: llama3, config: llama3_8b, dump_folder: /out, checkpoint.enable: true}
env: {PYTORCH_ALLOC_CONF: "expandable_segments:True"}
nodes: 4
gpus: 8
mounts: {/out: {keep: 1Ti}}
