"""Joules per step and per token in the logs of Hugging Face's Trainer.

Trainer(..., callbacks=[jouletap.huggingface.EnergyCallback(price="0.25EUR", grid=350)])
"""

import functools
import traceback
from typing import Any

from transformers import Trainer, TrainerCallback

from ._training import MeasuringCallback, Training


def calling_trainer() -> Trainer:
    """A callback is given neither its trainer nor the batches, and comes after the loggers."""
    for frame, _ in traceback.walk_stack(None):
        if isinstance(trainer := frame.f_locals.get("self"), Trainer):
            return trainer
    raise RuntimeError("EnergyCallback works only among the `callbacks` of a transformers.Trainer")


class EnergyCallback(MeasuringCallback, TrainerCallback):
    """Takes the options of `jouletap.measure()`. Afterwards, `result` is the whole job's."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._join(calling_trainer())
        if self._training:  # an exception ended the last training, which the trainer does not tell
            self._training.stop()
        self._training = Training(self.options, state.global_step, distributed=args.world_size > 1)

    def _join(self, trainer: Trainer) -> None:
        """Goes ahead of the loggers, so that they get its figures, and sees to the batches."""
        handler, training_step = trainer.callback_handler, trainer.training_step
        # A new list, since the trainer is going through the old one.
        handler.callbacks = [self, *(other for other in handler.callbacks if other is not self)]

        @functools.wraps(training_step)
        def counting_step(model: Any, inputs: Any, *arguments: Any, **keywords: Any) -> Any:
            if self._training:
                self._training.count(self.tokens(inputs))
            return training_step(model, inputs, *arguments, **keywords)

        if self not in (counters := getattr(training_step, "counters", [])):
            vars(counting_step)["counters"] = [*counters, self]  # for the next train()
            trainer.training_step = counting_step

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, Any], **_: Any) -> None:
        # Not by "loss" alone, which a subclass may also log in the middle of a step.
        if self._training and "loss" in logs and "learning_rate" in logs:
            figures = self._training.report(state.global_step)
        elif self._training and "train_loss" in logs:
            self._training.stop()
            self.result = self._training.whole()
            figures, self._training = Training.for_logger({}, self.result), None
        else:
            return
        logs.update(figures)
        state.log_history[-1].update(figures)

    def on_evaluate(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._training:
            self._training.lap(state.global_step)

    on_save = on_evaluate
