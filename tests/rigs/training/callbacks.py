"""The callbacks beyond the examples. Runs in the frameworks' Python, on a host of 220 W."""

import os
import time
import unittest

import pytorch_lightning  # its other name, which is why it comes before jouletap's callback
import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

import jouletap.huggingface
import jouletap.lightning

TEXTS = [{"input_ids": ids, "labels": ids} for ids in torch.randint(16, (64, 8))]
EVALUATION_SECONDS = 1


class CallbackTest(unittest.TestCase):
    def check(self, rows, steps, result):
        """Each row is of 2 steps of 2 batches of 4 texts, and there was an evaluation between."""
        rows = [row for row in rows if "energy/joules_per_step" in row]
        self.assertEqual([row["step"] for row in rows], steps)
        for row in rows:
            per_step = row["energy/joules_per_step"]
            self.assertAlmostEqual(per_step / row["energy/joules_per_token"], 2 * 4 * 8)
        in_steps = sum(2 * row["energy/joules_per_step"] for row in rows)
        self.assertGreater(result.total.joules - in_steps, 0.95 * 220 * EVALUATION_SECONDS)
        self.assertNotIn("JOULETAP_SEGMENT", os.environ)  # as it is while something measures


class HuggingFace(CallbackTest):
    def trainer(self, energy, kind=Trainer, **options):
        config = GPT2Config(vocab_size=16, n_embd=8, n_layer=1, n_head=1)
        arguments = TrainingArguments(
            "out",
            **{
                "max_steps": 4,
                "logging_steps": 2,
                "save_steps": 4,
                "disable_tqdm": True,
                **options,
            },
            eval_strategy="steps",
            eval_steps=2,
            per_device_train_batch_size=4,
            gradient_accumulation_steps=2,
        )
        return kind(
            GPT2LMHeadModel(config),
            arguments,
            train_dataset=TEXTS,
            eval_dataset=TEXTS[:4],
            callbacks=[energy],
            compute_metrics=lambda _: time.sleep(EVALUATION_SECONDS) or {},
        )

    def test_evaluation_is_not_in_the_steps_and_a_resumed_run_counts_from_its_checkpoint(self):
        energy = jouletap.huggingface.EnergyCallback()
        for last, resumes in (4, False), (8, True):
            trainer = self.trainer(energy, max_steps=last)
            metrics = trainer.train(resume_from_checkpoint=resumes).metrics
            rows = [row for row in trainer.state.log_history if row["step"] > last - 4]
            self.check(rows, [last - 2, last], energy.result)
            self.assertAlmostEqual(metrics["energy/joules"], energy.result.total.joules)
            self.assertNotIn("energy/joules", trainer.evaluate())

    def test_training_again_with_forked_workers_and_a_subclass_that_logs_its_own_loss(self):
        class Talkative(Trainer):
            def compute_loss(self, *arguments, **keywords):
                self.log({"loss": 0})
                return super().compute_loss(*arguments, **keywords)

        energy = jouletap.huggingface.EnergyCallback()
        trainer = self.trainer(energy, Talkative, dataloader_num_workers=1)
        for _ in range(2):
            trainer.train()
            self.check(trainer.state.log_history, [2, 4], energy.result)

    def test_packed_texts_count_once(self):
        mask = torch.tensor([[1, 1, 2, 2, 3, 0]])
        tokens = jouletap.huggingface.EnergyCallback().tokens
        self.assertEqual(tokens({"input_ids": mask, "attention_mask": mask}), 5)

    def test_a_mistake_is_named(self):
        with self.assertRaisesRegex(TypeError, "prize"):
            jouletap.huggingface.EnergyCallback(prize=1)


class Rows(pytorch_lightning.loggers.logger.DummyLogger):
    def __init__(self):
        super().__init__()
        self.rows = []

    def log_metrics(self, metrics, step):
        self.rows.append({**metrics, "step": step})


class Model(pytorch_lightning.LightningModule):
    def __init__(self, fails):
        super().__init__()
        self.fails, self.embedding = fails, torch.nn.Embedding(16, 1)

    def training_step(self, batch):
        if self.fails:
            raise KeyError
        return self.embedding(batch[0]).sum()

    def validation_step(self, batch):
        time.sleep(EVALUATION_SECONDS)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


class Lightning(CallbackTest):
    def fit(self, fails):
        energy = jouletap.lightning.EnergyCallback(tokens=lambda batch: batch[0].numel())
        texts, logger = [(text["input_ids"],) for text in TEXTS], Rows()
        trainer = pytorch_lightning.Trainer(
            callbacks=[energy],
            logger=logger,
            max_epochs=2,
            log_every_n_steps=2,
            accumulate_grad_batches=2,
            enable_progress_bar=False,
            enable_checkpointing=False,
        )
        loaders = (torch.utils.data.DataLoader(texts[:count], batch_size=4) for count in (16, 4))
        trainer.fit(Model(fails), *loaders)
        return logger.rows, energy.result

    def test_validation_is_not_in_the_steps(self):
        rows, result = self.fit(fails=False)
        self.check(rows, [1, 3], result)

    def test_a_failure_ends_the_measurement(self):
        with self.assertRaises(KeyError):
            self.fit(fails=True)
        self.assertNotIn("JOULETAP_SEGMENT", os.environ)  # as it is while something measures


if __name__ == "__main__":
    unittest.main()
