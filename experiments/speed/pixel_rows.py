"""A run of the tier `pixels`, beside a bare loop with the same steps and validation."""

import tempfile
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from timing import Row, best_of, seconds

from plc_lightning.data.record import DataRecord
from plc_lightning.experiment.config import compose_config
from plc_lightning.experiment.inputs import load_data
from plc_lightning.experiment.job import run_job
from plc_lightning.models.networks import mlp_bn

JOB = ("experiment=pixels", "method=standard", "noise=uniform", "trainer.accelerator=cpu")


def pixels() -> Iterator[Row]:
    config = compose_config(*JOB)
    record = load_data(config["data"]).record

    def ours() -> float:
        with tempfile.TemporaryDirectory() as out:
            return seconds(
                lambda: run_job(compose_config(*JOB, "trainer.enable_progress_bar=false", f"out={out}"))
            )

    best = best_of(2, ours=ours, bare=lambda: seconds(lambda: _bare_loop(record, config)))
    yield Row("A Standard run of the tier pixels", "s", best["ours"], "bare loop", best["bare"])


def _bare_loop(record: DataRecord, config: dict) -> None:
    train, val = (record.transform(split.inputs) for split in (record.train, record.val))
    network = mlp_bn(train.shape[1:], len(record.classes), config["model"]["hidden"])
    optimizer = torch.optim.SGD(network.parameters(), 0.01, 0.9, weight_decay=5e-4, nesterov=True, fused=True)
    for _ in range(config["trainer"]["max_epochs"]):
        network.train()
        for rows in torch.randperm(len(train)).split(config["data"]["batch_size"]):
            optimizer.zero_grad()
            F.cross_entropy(network(train[rows]), record.train.labels[rows]).backward()
            optimizer.step()
        with torch.no_grad():
            network.eval()(val).argmax(1).eq(record.val.labels).sum().item()
