kind: TrainingJob
name: tune
packages: [torchtune==0.6.1, torchao]
command: [tune, run, full_finetune_distributed]
args: [--config, llama3_1/8B_full, checkpointer.checkpoint_dir=/workspace/model, tokenizer.path=/workspace/model/original/tokenizer.model, output_dir=/out]
model: {uri: "hf://meta-llama/Llama-3.1-8B-Instruct", secret: huggingface}
nodes: 2
gpus: 8
mounts: {/out: {keep: 1Ti}}
