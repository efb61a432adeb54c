import shutil
import subprocess
import sys

import pytest
from cleaning_cases import clean_pets, contents, scripted  # noqa: F401

from plc_lightning import clean_labels
from plc_lightning.errors import InputError

STALLS_WHILE_WRITING = """
import sys
from plc_lightning import clean_labels
from plc_lightning.cleaning.folder import files as folder

def stall(outcome, path):
    path.write_text("half")
    print("writing", flush=True)
    sys.stdin.read()

folder.write_review = stall
clean_labels("out", min_confidence=0.1)
"""


@pytest.mark.usefixtures("scripted")
def test_a_second_process_is_turned_away_and_a_killed_one_leaves_the_folder_usable():
    clean_pets()
    shutil.copytree("out", "expected")
    clean_pets(out="expected", min_confidence=0.9)
    before = contents("out")
    command = [sys.executable, "-c", STALLS_WHILE_WRITING]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other:
        try:
            assert other.stdout.readline() == "writing\n"
            with pytest.raises(InputError, match="Another plc-clean is writing"):
                clean_pets(min_confidence=0.9)
        finally:
            other.kill()
    assert before.items() < contents("out").items()
    clean_pets(min_confidence=0.9)
    assert contents("out") == contents("expected")
    assert clean_labels("out", min_confidence=0.9).changed.sum() == 2
