kind: TrainingJob
name: trl-grpo
image: docker.io/huggingface/trl:0.26.0
program: -m trl.scripts.grpo
args: {model_name_or_path: Qwen/Qwen2.5-72B, use_vllm: true, vllm_mode: server, vllm_server_host: $(GEN_HOST), vllm_server_port: $(GEN_PORT), output_dir: /out}
secrets: {HF_TOKEN: huggingface/token}
nodes: 4
gpus: 8
mounts: {/out: {keep: 1Ti}}
services:
  gen:
    image: docker.io/huggingface/trl:0.26.0
    command: [trl, vllm-serve]
    args: {model: Qwen/Qwen2.5-72B, tensor_parallel_size: 8}
    secrets: {HF_TOKEN: huggingface/token}
    gpus: 8
    port: 8000
