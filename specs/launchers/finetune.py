"""Teaches a language model one sentence on each rank. Every rank learns all of them only if they form one group."""

import argparse

import torch
from accelerate import Accelerator
from transformers import AutoModelForCausalLM, AutoTokenizer

SENTENCES = ["A released run never changes its manifests.", "Every job states intent, and every cluster facts."]

parser = argparse.ArgumentParser()
parser.add_argument("--model", required=True)
parser.add_argument("--steps", type=int, required=True)
parser.add_argument("--lr", type=float, required=True)
args = parser.parse_args()

accelerator = Accelerator()
rank, size = accelerator.process_index, accelerator.num_processes
tokenizer = AutoTokenizer.from_pretrained(args.model)
model = AutoModelForCausalLM.from_pretrained(args.model)
model.requires_grad_(False).transformer.h[-2:].requires_grad_(True)
optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], lr=args.lr)
model, optimizer = accelerator.prepare(model, optimizer)
own, other = (
    tokenizer(SENTENCES[index % 2], return_tensors="pt").input_ids.to(accelerator.device) for index in (rank, rank + 1)
)


@torch.no_grad()
def loss_on_the_other_sentence():
    return accelerator.unwrap_model(model)(other, labels=other).loss.item()


before = loss_on_the_other_sentence()
for _ in range(args.steps):
    accelerator.backward(model(own, labels=own).loss)
    optimizer.step()
    optimizer.zero_grad()
after = loss_on_the_other_sentence()
print(f"rank {rank} of {size}: {args.steps} steps at {args.lr}, loss {before:.2f} -> {after:.2f}")
accelerator.end_training()
