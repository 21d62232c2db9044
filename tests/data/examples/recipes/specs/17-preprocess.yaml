kind: TrainingJob
name: tokenize
runtime: plain
image: nvcr.io/nvidia/pytorch:25.10-py3
git: {repo: https://github.com/NVIDIA/Megatron-LM.git, ref: d98e8a64ddf34856e74b24714e3bedb2f5a39553}
program: tools/preprocess_data.py
args: {input: /data/web.jsonl, output-prefix: /tokens/web, workers: 24}
cpu: 24
memory: 96Gi
mounts: {/data: datasets, /tokens: {keep: 2Ti}}
