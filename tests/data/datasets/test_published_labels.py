import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import torch

from plc_lightning.data.datasets import published_labels
from plc_lightning.errors import InputError

NAME = "pmd-labels/cifar10-1-0.70.npy"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The authors' file, on a server of our own."""
    path = tmp_path / "site" / NAME
    path.parent.mkdir(parents=True)
    np.save(path, [3, 1, 4])
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=path.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(published_labels.SOURCES, "pmd-labels", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(published_labels.SHA256, NAME, hashlib.sha256(path.read_bytes()).hexdigest())
        yield path
        server.shutdown()


def read(root, download=True, rate=0.7):
    return published_labels.published_pmd("cifar10", torch.arange(3), 10, root, download, 1, rate).tolist()


def test_a_file_is_fetched_once(served, tmp_path):
    assert read(tmp_path) == [3, 1, 4]
    served.unlink()
    assert read(tmp_path) == [3, 1, 4]


def test_a_wrong_checksum_is_refused_and_nothing_is_kept(served, tmp_path):
    np.save(served, [0, 0, 0])
    with pytest.raises(InputError, match="checksum"):
        read(tmp_path)
    assert not (tmp_path / NAME).exists()
    with pytest.raises(InputError, match="Move it away"):
        read(tmp_path / "site")


@pytest.mark.parametrize("download", [True, False])
def test_a_file_that_cannot_be_had_names_its_address(served, tmp_path, download):
    served.unlink()
    with pytest.raises(InputError, match=r"Save http://127\.0\.0\.1"):
        read(tmp_path, download)


def test_a_rate_that_was_never_published_is_not_rounded_to_one_that_was(served, tmp_path):
    with pytest.raises(InputError, match="No label file"):
        read(tmp_path, rate=0.701)
