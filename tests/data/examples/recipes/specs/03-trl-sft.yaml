kind: TrainingJob
name: trl-sft
launcher: accelerate
packages: [trl, deepspeed]
files: zero3.yaml
launcherArgs: [--config_file, zero3.yaml]
program: -m trl.scripts.sft
args: {model_name_or_path: Qwen/Qwen2-0.5B, dataset_name: trl-lib/Capybara, learning_rate: 2.0e-5, packing: true, eos_token: "<|im_end|>", output_dir: /out}
secrets: {HF_TOKEN: huggingface/token}
nodes: 2
gpus: 8
mounts: {/out: {keep: 100Gi}}
