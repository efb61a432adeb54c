"""`pytorch_lightning` is a second copy of Lightning, whose Trainer takes no object of `lightning`'s."""

import sys
from typing import Any

from lightning import LightningModule

from plc_lightning.errors import require


def refuse_the_old_package() -> None:
    """Refuse a module of `pytorch_lightning`, whose Trainer would fail before it called any hook of ours."""
    old = sys.modules.get("pytorch_lightning")
    if old is None or _users_modules(LightningModule):
        return
    names = _users_modules(old.LightningModule)
    require(
        not names,
        f"{', '.join(names)} comes from pytorch_lightning, whose Trainer cannot use this package. Write "
        "`import lightning.pytorch as pl` in place of `import pytorch_lightning as pl`.",
    )


def _users_modules(base: Any) -> list[str]:
    libraries = ("lightning.", "pytorch_lightning.", "plc_lightning.")
    return [
        name
        for each in base.__subclasses__()
        for name in (_users_modules(each) if each.__module__.startswith(libraries) else [each.__name__])
    ]
