"""Fits a line with Lightning. Hydra builds the configuration from the defaults below and the command line."""

import hydra
import lightning
import torch
from hydra.core.config_store import ConfigStore

TRAINER = {"num_nodes": 1, "devices": 1, "strategy": "ddp", "logger": False, "enable_checkpointing": False}
ConfigStore.instance().store("line", {"lr": 0.0, "tags": [], "trainer": TRAINER})


class Line(lightning.LightningModule):
    def __init__(self, lr):
        super().__init__()
        self.line, self.lr, self.losses = torch.nn.Linear(1, 1), lr, []

    def training_step(self, x):
        loss = torch.nn.functional.mse_loss(self.line(x), 3 * x + 1)
        self.losses.append(loss.item())
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=self.lr)


@hydra.main(config_name="line", version_base=None)
def main(config):
    lightning.seed_everything(0)
    model, trainer = Line(config.lr), lightning.Trainer(**config.trainer, enable_progress_bar=False)
    trainer.fit(model, torch.utils.data.DataLoader(torch.linspace(-1, 1, 256)[:, None], batch_size=32))
    who = f"rank {trainer.global_rank} of {trainer.world_size}"
    print(f"{who}: {trainer.global_step} steps for {config.tags}, loss {model.losses[0]:.2f} -> {model.losses[-1]:.2f}")


if __name__ == "__main__":
    main()
