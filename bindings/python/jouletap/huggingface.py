"""Joules per step and per token in the logs of Hugging Face's Trainer.

jouletap.huggingface.EnergyCallback(price="0.25EUR", grid=350).attach(trainer)
"""

import functools
from collections.abc import Callable
from typing import Any

from transformers import Trainer, TrainerCallback

from ._measure import measure
from ._results import Result
from ._training import Training, tokens_in


class EnergyCallback(TrainerCallback):
    """Takes the options of `jouletap.measure()`. After training, `result` is the whole job's.

    `tokens` counts those of a batch, as a number or a tensor.
    """

    def __init__(self, *, tokens: Callable[[Any], Any] = tokens_in, **options: Any) -> None:
        measure(**options)  # a misspelt option is refused now, and not once the model has loaded
        self.tokens, self.options = tokens, options
        self.result: Result | None = None
        self._training: Training | None = None
        self._attached = False

    def attach(self, trainer: Trainer) -> "EnergyCallback":
        """Adds it to the trainer, ahead of the loggers. No callback sees batches, so this does."""
        training_step = trainer.training_step

        @functools.wraps(training_step)
        def counting_step(model: Any, inputs: Any, *arguments: Any, **keywords: Any) -> Any:
            if self._training:
                self._training.count(self.tokens(inputs))
            return training_step(model, inputs, *arguments, **keywords)

        if self._attached:
            raise RuntimeError("this EnergyCallback is attached already: make one for each trainer")
        trainer.training_step = counting_step
        trainer.callback_handler.callbacks.insert(0, self)
        self._attached = True
        return self

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not self._attached:
            raise ValueError(
                "in `callbacks`, EnergyCallback comes after the loggers, which would never see "
                "its figures: use EnergyCallback().attach(trainer) instead"
            )
        if self._training:  # an exception ended the last training, which the trainer does not tell
            self._training.stop()
        self._training = Training(self.options, state.global_step, distributed=args.world_size > 1)

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, Any], **_: Any) -> None:
        if self._training and "loss" in logs:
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
