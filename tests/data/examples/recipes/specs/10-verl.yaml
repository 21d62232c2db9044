kind: TrainingJob
name: verl
runtime: ray
image: docker.io/verlai/verl:vllm011.latest
git: {repo: https://github.com/volcengine/verl.git, ref: b178a3cd56f58b2d502255daba591e92833930a7}
before: [{name: prepare, program: -m examples.data_preprocess.gsm8k, args: {local_save_dir: /out/data}}]
program: -m verl.trainer.main_ppo
argStyle: key=value
args:
  data: {train_files: /out/data/train.parquet, val_files: /out/data/test.parquet}
  actor_rollout_ref.model.path: Qwen/Qwen2.5-0.5B-Instruct
  trainer: {n_gpus_per_node: "${{ job.gpus }}", nnodes: "${{ job.nodes }}"}
nodes: 2
gpus: 8
mounts: {/out: {keep: 1Ti}}
