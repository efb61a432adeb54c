from pathlib import Path

import pytest

from plc_lightning.experiment.config import compose_config
from plc_lightning.experiment.quoting import as_hydra_reads


@pytest.mark.parametrize("name", ["données.csv", "labels (1).csv", "a,b.csv", "it's [new].csv", "plain.csv"])
def test_a_file_s_name_is_taken_as_typed(name):
    Path(name).touch()
    assert compose_config("data=table", as_hydra_reads(f"data.path={name}"))["data"]["path"] == name


def test_columns_and_lists_too():
    typed = ["data.path=t.csv", "data.label_column=catégorie", "data.ignore_columns=[année, Size (cm),id]"]
    data = compose_config("data=table", *map(as_hydra_reads, typed))["data"]
    assert (data["label_column"], data["ignore_columns"]) == ("catégorie", ["année", "Size (cm)", "id"])
    assert as_hydra_reads("data.path=é.csv,b.csv") == "data.path='é.csv',b.csv"
    assert as_hydra_reads("optim.lr=tag(log,interval(0.1,1))") == "optim.lr=tag(log,interval(0.1,1))"
