# A pretrained language model, fine-tuned under accelerate. traingen tells the launcher of both nodes.
kind: TrainingJob
name: finetune
team: demo
launcher: accelerate
script: finetune.py
packages: [accelerate==1.16.0, transformers==5.27.1]
model: hf://distilbert/distilgpt2
args: {model: /workspace/model, steps: 6, lr: 1e-4}
nodes: 2
memory: 6Gi
