#!/bin/bash
set -euo pipefail
export OMP_NUM_THREADS=1

echo "node $NODE_RANK of $NNODES"
exec torchrun --nnodes "$NNODES" --node_rank "$NODE_RANK" --nproc_per_node "$NPROC_PER_NODE" \
  --master_addr "$MASTER_ADDR" --master_port "$MASTER_PORT" ../poc/all_reduce.py
