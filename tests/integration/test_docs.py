"""The examples in the manual run as they are printed."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from jobs import SCRIPTS, TIMEOUT, result

CHECKOUT = Path(__file__).parents[2]


def blocks(page, heading):
    section = (CHECKOUT / "docs" / page).read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL)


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
    for language, text in blocks("extending.md", heading):
        if language == "sh":
            environment = os.environ | {"PATH": f"{SCRIPTS}:{os.environ['PATH']}"}
            subprocess.run(["bash", "-ec", text], env=environment, check=True, timeout=TIMEOUT)
        else:
            path = Path(re.search(r"^# (\S+\.(py|yaml))$", text, re.MULTILINE)[1])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    (folder,) = (path.parent for path in Path("runs").rglob("result.json") if name in str(path))
    assert result(folder)["test_acc_last"] > 0.8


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
