# verl's PPO on a Ray cluster. A step writes the data to a volume that all nodes mount.
kind: TrainingJob
name: verl
team: demo
runtime: ray
image: docker.io/verlai/verl:vllm011.latest
git: {repo: https://github.com/volcengine/verl.git, ref: b178a3cd56f58b2d502255daba591e92833930a7}
before: [{name: prepare, program: -m examples.data_preprocess.gsm8k, args: {local_save_dir: /out/data}}]
program: -m verl.trainer.main_ppo
argStyle: key=value
args:
  data: {train_files: /out/data/train.parquet, val_files: /out/data/test.parquet, train_batch_size: 256}
  actor_rollout_ref:
    model.path: Qwen/Qwen2.5-0.5B-Instruct
    actor: {ppo_mini_batch_size: 64, ppo_micro_batch_size_per_gpu: 4}
    rollout: {name: vllm, tensor_model_parallel_size: 1, log_prob_micro_batch_size_per_gpu: 8}
    ref.log_prob_micro_batch_size_per_gpu: 4
  critic: {model.path: Qwen/Qwen2.5-0.5B-Instruct, ppo_micro_batch_size_per_gpu: 4}
  trainer: {nnodes: "${{ job.nodes }}", n_gpus_per_node: "${{ job.gpus }}", logger: console, default_local_dir: /out/ppo}
env: {HOME: /tmp}
nodes: 2
gpus: 1
mounts: {/out: {keep: 100Gi}}
