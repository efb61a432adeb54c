"""A sweeper for reproduce.py. It runs the jobs that a file lists, so that no finished one is submitted."""

import json
import os
from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper

#: Names the file: a JSON list of each job's overrides.
LIST = "PLC_LISTED_JOBS"


class ListedJobs(BasicSweeper):
    @staticmethod
    def split_arguments(*_: Any, **__: Any) -> list[list[list[str]]]:
        return [json.loads(Path(os.environ[LIST]).read_bytes())]
