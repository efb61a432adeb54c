"""`plc-train` on generated trees of each image data set, and `plc-table` on the runs it leaves."""

import csv

import image_trees
from hydra import compose, initialize_config_dir
from tiny_encoders import write_dinov2

from plc_lightning.cli import table
from plc_lightning.experiment.config import CONF, resolve
from plc_lightning.experiment.job import run_job


def test_every_image_set_trains_and_lands_in_the_table(tmp_path):
    data = tmp_path / "data"
    image_trees.write_clothing1m(data)
    image_trees.write_food101n(data)
    image_trees.write_animal10n(data)
    image_trees.write_class_folders(tmp_path / "pets")
    write_dinov2(tmp_path / "encoder")
    quick = "trainer.max_epochs=2 trainer.enable_progress_bar=false data.workers=0 data.batch_size=4"
    for overrides in (
        "data=clothing1m data.rows_per_class=2 model=linear",
        "data=food101n model=linear",
        "data=animal10n model=linear",
        "data=folder data.path=pets data.size=16",
        "data=folder data.path=pets data.encoder=encoder model=linear",
    ):
        with initialize_config_dir(str(CONF), version_base="1.3"):
            run_job(resolve(compose("config", f"{quick} {overrides}".split())))

    assert table.main(["runs"]) == 0
    with (tmp_path / "runs/tables.csv").open() as file:
        assert [(row["data"], row["noise"], row["selection"].split()[3]) for row in csv.DictReader(file)] == [
            ("ANIMAL-10N", "real", "noisy"),
            ("Clothing1M", "real", "clean"),
            ("Food-101N", "real", "clean"),
            ("pets", "none added", "noisy"),
            ("pets features", "none added", "noisy"),
        ]
    assert "apple_pie/k2.jpg" in next(tmp_path.glob("runs/food101n-*/labels.csv")).read_text()
