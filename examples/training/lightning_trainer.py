"""Joules per step and per token in Lightning's logger, for a tiny model.

python lightning_trainer.py, or with a number of processes after it
"""

import sys

import lightning
import torch
from lightning.pytorch.loggers import CSVLogger

from jouletap.lightning import EnergyCallback


class Bigrams(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.model = torch.nn.Sequential(torch.nn.Embedding(256, 64), torch.nn.Linear(64, 256))

    def training_step(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        ids = batch["input_ids"]
        loss = torch.nn.functional.cross_entropy(self.model(ids[:, :-1]).mT, ids[:, 1:])
        self.log("loss", loss)
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters())


texts = [{"input_ids": ids} for ids in torch.randint(256, (4096, 32))]
energy = EnergyCallback(price="0.25EUR", grid=350)
trainer = lightning.Trainer(
    callbacks=[energy],
    logger=CSVLogger("out"),
    max_steps=150,
    accelerator="cpu",
    devices=int(sys.argv[1]) if sys.argv[1:] else 1,
    enable_progress_bar=False,
)
trainer.fit(Bigrams(), torch.utils.data.DataLoader(texts, batch_size=8))
if trainer.is_global_zero:
    print(energy.result)
