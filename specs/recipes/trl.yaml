# Supervised fine-tuning with TRL's own script, under accelerate.
kind: TrainingJob
name: trl-sft
team: demo
launcher: accelerate
launcherArgs: [--mixed_precision, bf16]
packages: trl==0.26.0
model: hf://Qwen/Qwen2-0.5B
program: -m trl.scripts.sft
args: {model_name_or_path: /workspace/model, dataset_name: trl-lib/Capybara, learning_rate: 2.0e-5, output_dir: /out}
env: {HOME: /tmp}
nodes: 2
gpus: 1
mounts: {/out: {keep: 50Gi}}
