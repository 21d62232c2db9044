kind: TrainingJob
name: ds
runtime: deepspeed-distributed
script: ds_train.py
files: ds.json
args: {deepspeed: true, deepspeed_config: ds.json}
nodes: 2
gpus: 8
