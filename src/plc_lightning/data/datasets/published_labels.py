"""Label files that their authors publish: read from the data folder, else fetched and checked."""

import hashlib
from pathlib import Path

from torch import Tensor
from torch.hub import download_url_to_file

from plc_lightning.errors import InputError, require
from plc_lightning.noise.file import labels_at, read_label_file

_GITHUB = "https://raw.githubusercontent.com"
#: Folder under the data root → where its files are published.
SOURCES = {
    "pmd-labels": f"{_GITHUB}/pxiangwu/PLC/9a13490cab184474146cf2bbe07c793e3f2e9907/cifar/noisy_labels",
    "cifar-n": f"{_GITHUB}/UCSC-REAL/cifar-10-100n/main/data",
}
SHA256 = {
    "pmd-labels/cifar10-1-0.35.npy": "f8216a408f6413c82b1aa6868e496a6ed4ad712d5876a110bd53bb779bd3c3d2",
    "pmd-labels/cifar10-1-0.70.npy": "ab274c1392fda8138d5b3e6f1e3786aac2b6cd52752cbfd289542a5ca85a6bdf",
    "pmd-labels/cifar10-2-0.35.npy": "0b1c144637547296af0fda75f6747dd6a1670750fecf444c06a0654068904d78",
    "pmd-labels/cifar10-2-0.70.npy": "8b187c86378a2916dcb2387ef8864b8728a43320ac4f617d1b645f24c6cf4fad",
    "pmd-labels/cifar10-3-0.35.npy": "322de9da3ed0d20c7c6081cd5de34db4a94879fb671057f78ee5fa469d8b5e17",
    "pmd-labels/cifar10-3-0.70.npy": "d96249e0df489de665de41f22e7812258d87511ac0498c61b408630f08cbfe60",
    "pmd-labels/cifar100-1-0.35.npy": "cef3ccade9429ed0721b15f066cc5a5ef6141d299f6a9f0b1a0808e748dec848",
    "pmd-labels/cifar100-1-0.70.npy": "22026d55c7b6ee34bde26c7f6fe66f4cb5a38561dff25cf4bf39931c554ed8b6",
    "pmd-labels/cifar100-2-0.35.npy": "8d3cc60fbea6210eaaeaacab279b5b4a44fabc0dba4d383beac302877f8ebe7d",
    "pmd-labels/cifar100-2-0.70.npy": "acaf6e760b8148b2f3444cd7b8595eeef457b7594e16aeb51d655c196a8e4d58",
    "pmd-labels/cifar100-3-0.35.npy": "327b71dad500a348d38d9514f9de143764d674df5b4aceda40bbf23832c5956e",
    "pmd-labels/cifar100-3-0.70.npy": "f24cb020e718661d6790cd25fde9d0e2ce5861a727032b1b6387de8c21cbe40f",
    "cifar-n/CIFAR-100_human.pt": "bd2d80409754d420292d622e15e25248ba21e37d27429efac49c8da723f44394",
    "cifar-n/CIFAR-10_human.pt": "873e69c39cb9b5e97fb6bae2d60bb59b38a5cbc31d2b868f7903dcb2b9dd2310",
}


def published_pmd(
    data_name: str, rows: Tensor, num_classes: int, root: Path, download: bool, type: int, rate: float
) -> Tensor:
    """The labels behind the paper's tables (Zhang, Zheng, Wu, Goswami and Chen, ICLR 2021)."""
    rate_text = f"{rate:.2f}" if rate == round(rate, 2) else str(rate)
    path = published_label_file(root, f"pmd-labels/{data_name}-{type}-{rate_text}.npy", download)
    return labels_at(read_label_file(path, num_classes), rows, path)


def cifar_n(data_name: str, rows: Tensor, num_classes: int, root: Path, download: bool, key: str) -> Tensor:
    """Labels given by crowd workers (Wei, Zhu, Cheng, Liu, Niu and Liu, ICLR 2022; CC BY-NC 4.0)."""
    path = published_label_file(root, f"cifar-n/{data_name.replace('cifar', 'CIFAR-')}_human.pt", download)
    return read_label_file(path, num_classes, key)[rows]


def published_label_file(root: Path, name: str, download: bool) -> Path:
    require(
        name in SHA256,
        f"No label file {name} is published. There are: {', '.join(SHA256)}. "
        "Check data and noise; noise=pmd makes noisy labels for any data set.",
    )
    folder, file_name = name.split("/")
    path, url = root / name, f"{SOURCES[folder]}/{file_name}"
    if path.exists():
        require(
            hashlib.sha256(path.read_bytes()).hexdigest() == SHA256[name],
            f"Wrong checksum: {path} is not the published file. Move it away to fetch it again.",
        )
        return path
    require(download, f"{path} is missing, and data.download is false. Save {url} there.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        download_url_to_file(url, str(path), hash_prefix=SHA256[name], progress=False)
    except RuntimeError as error:
        raise InputError(f"Wrong checksum: {url} is not the published file, and was not kept.") from error
    except OSError as error:
        raise InputError(
            f"{path} is missing and could not be fetched ({error}). Save {url} there."
        ) from error
    return path
