from pathlib import Path

import numpy as np
import pytest
import torch
from pickles import TouchesAFile

from plc_lightning.errors import InputError
from plc_lightning.noise.file import file_noise, read_label_file


@pytest.mark.parametrize("dtype", ["int64", "uint8", ">i4", "float32"])
def test_an_array_of_whole_numbers(dtype):
    np.save("labels.npy", np.array([2, 0, 1], dtype))
    assert file_noise(torch.tensor([0, 2]), {3}, 3, Path("labels.npy"), None).tolist() == [2, 1]


def test_numpy_arrays_in_a_torch_file_as_cifar_n_has_them():
    torch.save({"clean_label": np.array([0, 1]), "worse_label": np.array([1, 1])}, "human.pt")
    assert read_label_file(Path("human.pt"), 2, "worse_label").tolist() == [1, 1]
    with pytest.raises(InputError, match=r"noise\.key to one of \['clean_label', 'worse_label'\]"):
        read_label_file(Path("human.pt"), 2, "worst")


def test_a_file_of_another_length_is_refused():
    np.save("labels.npy", [0, 1])
    with pytest.raises(InputError, match="has 2 labels, but this data set needs 3 or 5"):
        file_noise(torch.arange(3), {3, 5}, 2, Path("labels.npy"), None)


@pytest.mark.parametrize("name", ["labels.npy", "labels.pt"])
def test_a_pickle_is_refused_unrun(name):
    np.save("labels.npy", np.array([TouchesAFile("ran")]), allow_pickle=True)
    torch.save({"labels": TouchesAFile("ran")}, "labels.pt")
    with pytest.raises(InputError, match="never loaded"):
        read_label_file(Path(name), 2)
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["labels.npy", "labels.pt"])
def test_a_file_cut_short_anywhere_is_named(name):
    np.save("labels.npy", np.arange(50))
    torch.save(torch.arange(50), "labels.pt")
    whole = Path(name).read_bytes()
    for length in range(0, len(whole), 37):
        Path(name).write_bytes(whole[:length])
        with pytest.raises(InputError, match=name):
            read_label_file(Path(name), 50)
