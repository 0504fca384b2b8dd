"""Joules per step and per token in the loggers of Lightning's Trainer.

Trainer(callbacks=[jouletap.lightning.EnergyCallback(price="0.25EUR", grid=350)])
"""

import sys
from typing import Any

from ._training import MeasuringCallback, Training

# Lightning comes under two names, and a trainer takes only the callbacks of its own.
if "pytorch_lightning" in sys.modules and "lightning" not in sys.modules:
    from pytorch_lightning import Callback
else:
    from lightning.pytorch import Callback


class EnergyCallback(MeasuringCallback, Callback):
    """Takes the options of `jouletap.measure()`. Afterwards, `result` is the whole job's."""

    _step = 0

    def on_train_start(self, trainer: Any, module: Any) -> None:
        self._step = trainer.global_step
        self._training = Training(self.options, self._step, distributed=trainer.world_size > 1)

    def on_train_batch_end(
        self, trainer: Any, module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if not self._training:
            return
        self._training.count(self.tokens(batch))
        every, before, self._step = trainer.log_every_n_steps, self._step, trainer.global_step
        if every and self._step // every > before // every:
            self._log(trainer, self._training.report(self._step))

    def on_validation_end(self, trainer: Any, module: Any) -> None:
        if self._training:
            self._training.lap(trainer.global_step)

    def on_train_end(self, trainer: Any, module: Any) -> None:
        if self._training:
            self._training.stop()
            self.result, self._training = self._training.whole(), None
            self._log(trainer, Training.for_logger({}, self.result))

    def on_exception(self, trainer: Any, module: Any, exception: BaseException) -> None:
        if self._training:
            self._training.stop()
            self._training = None

    def _log(self, trainer: Any, figures: dict[str, float]) -> None:
        for logger in trainer.loggers:
            logger.log_metrics(figures, step=max(trainer.global_step - 1, 0))
