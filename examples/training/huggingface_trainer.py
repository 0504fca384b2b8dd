"""Joules per step and per token in the logs of Hugging Face's Trainer, for a tiny model.

python huggingface_trainer.py, or torchrun --nproc-per-node 2 huggingface_trainer.py
"""

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

from jouletap.huggingface import EnergyCallback

config = GPT2Config(vocab_size=256, n_embd=32, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
texts = [
    {"input_ids": ids, "labels": ids, "attention_mask": torch.arange(32) < 24}
    for ids in torch.randint(256, (512, 32))
]
arguments = TrainingArguments(
    "out", max_steps=30, logging_steps=10, report_to="tensorboard", use_cpu=True, disable_tqdm=True
)
energy = EnergyCallback(price="0.25EUR", grid=350)
trainer = Trainer(GPT2LMHeadModel(config), arguments, train_dataset=texts, callbacks=[energy])
trainer.train()
if trainer.is_world_process_zero():
    print(energy.result)
# torch may abort a rank that exits while its threads still tidy up after a collective call.
trainer.accelerator.wait_for_everyone()
trainer.accelerator.end_training()
