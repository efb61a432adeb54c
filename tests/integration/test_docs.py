"""The examples in the manual run as they are printed."""

import os
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from jobs import SCRIPTS, TIMEOUT, result

CHECKOUT = Path(__file__).parents[2]


def blocks(page, heading):
    section = (CHECKOUT / "docs" / page).read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL)


def follow(page, *headings):
    """Write the sections' files, and run their commands."""
    for language, text in (each for heading in headings for each in blocks(page, heading)):
        if language == "sh":
            environment = os.environ | {"PATH": f"{SCRIPTS}:{os.environ['PATH']}"}
            subprocess.run(["bash", "-ec", text], env=environment, check=True, timeout=TIMEOUT)
        else:
            path = Path(re.search(r"^[#%] (\S+\.(py|yaml|tex))$", text, re.MULTILINE)[1])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("A method", "bootstrap"),
        ("A training step", "agreement"),
        ("A noise", "faint"),
        ("A data set", "moons"),
    ],
)
def test_adding_a_part(heading, name):
    follow("extending.md", heading)
    (folder,) = (path.parent for path in Path("runs").rglob("result.json") if name in str(path))
    assert result(folder)["test_acc_last"] > 0.8


def test_from_an_idea_to_a_papers_table():
    follow("paper.md", *re.findall(r"^## (.*)", (CHECKOUT / "docs/paper.md").read_text(), re.MULTILINE)[:-1])
    cells = pd.read_csv("paper/tables.csv").set_index(["noise", "method"])
    assert cells.loc["Type-I 35%"].index.tolist() == ["Standard", "Co-teaching", "PLC", "Teacher"]
    mine, reference = cells.xs("Teacher", level=1), cells.xs("PLC", level=1)
    gains = mine.test_acc_last_mean - reference.test_acc_last_mean
    assert mine.test_acc_last_difference_mean.tolist() == pytest.approx(gains.tolist(), abs=1e-5)
    assert (mine.test_acc_last_mean > 0.8).all() and len(mine) == 1
    assert "Overfull" not in Path("paper/paper.log").read_text(errors="replace")
    text = subprocess.check_output(["pdftotext", "paper/paper.pdf", "-"], text=True)
    assert "Guesses that agree" in text and "Teacher has" in text


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [
        *CHECKOUT.glob("*.md"),
        *CHECKOUT.glob("docs/*.md"),
        *CHECKOUT.glob("experiments/*/README.md"),
    ]:
        for link in re.findall(r"\]\((?!http)(.*?)\)", page.read_text()):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), (page.name, link)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_scikit_learn_example(capsys):
    ((_, code),) = blocks("better-model.md", "With scikit-learn")
    exec(code, {})
    assert 14 <= int(capsys.readouterr().out.split()[0]) <= 20
