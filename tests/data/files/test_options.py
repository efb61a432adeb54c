import shlex

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from plc_lightning.data.files.options import CONFIG_KEYS, FLAGS


@pytest.mark.parametrize("name", ["kg", "Data Part", "it's", 'a "b"', "a,b", "x[0]", "größe", "1.50", "a=b"])
def test_advice_can_be_typed_as_it_stands(name):
    assert shlex.split(FLAGS("split_column", name)) == ["--split-column", name]
    for option, value in (("split_column", name), ("keep_column", [name])):
        (override,) = shlex.split(CONFIG_KEYS(option, name))
        assert OverridesParser.create().parse_override(override).value() == value
