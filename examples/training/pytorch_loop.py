"""Joules per token of a plain training loop.

python pytorch_loop.py, or torchrun --nproc-per-node 2 pytorch_loop.py
"""

import json
import os

import torch
import torch.distributed as dist

import jouletap

model = torch.nn.Sequential(torch.nn.Embedding(256, 64), torch.nn.Linear(64, 256))
if "RANK" in os.environ:
    dist.init_process_group()
    model = torch.nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.AdamW(model.parameters())
speaks = os.environ.get("RANK", "0") == "0"

m = jouletap.measure("training", price="0.25EUR", grid=350).start()
for epoch in range(3):
    batches = torch.randint(256, (50, 8, 33))
    for batch in batches:
        with jouletap.region("forward"):
            logits = model(batch[:, :-1]).transpose(1, 2)
            loss = torch.nn.functional.cross_entropy(logits, batch[:, 1:])
        with jouletap.region("backward"):
            loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    lap = m.lap(f"epoch {epoch}", work=batches[..., 1:].numel(), unit="token").job()
    if speaks:
        print(json.dumps(lap.to_dict()))  # or wandb.log(), or mlflow.log_metrics()

job = m.stop().job()
if speaks:
    print(job if dist.is_initialized() else m)
if dist.is_initialized():
    dist.destroy_process_group()
