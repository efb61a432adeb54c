import json
from types import SimpleNamespace

import pytest

from plc_lightning import extras
from plc_lightning.errors import InputError


@pytest.mark.parametrize(
    ("origin", "command"),
    [
        ({"url": "file:///my%20code/plc", "dir_info": {"editable": True}}, "-e '/my code/plc[hf]'"),
        ({"url": "file:///code/plc", "dir_info": {}}, "'plc-lightning[hf] @ file:///code/plc'"),
        (
            {"url": "https://example.org/plc.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "'plc-lightning[hf] @ git+https://example.org/plc.git@abc'",
        ),
        ({}, "'/path/to/plc-lightning[hf]'"),
    ],
)
def test_a_missing_extra_is_installed_from_where_the_package_came(monkeypatch, origin, command):
    monkeypatch.setattr(
        extras, "distribution", lambda _: SimpleNamespace(read_text=lambda _: json.dumps(origin))
    )
    extras.require_extra("hf", "This", "json")
    with pytest.raises(InputError) as refusal:
        extras.require_extra("hf", "This", "json", "no_such_package")
    assert str(refusal.value).endswith(f"pip install {command}")
