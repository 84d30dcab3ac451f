"""The manual's `console` and `python` blocks work as shown. `...` stands for any output.

A `yaml` block whose first line is a comment with a path is saved there, as a reader would save it.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agent_graph import State
from tests.support import reference
from tests.support.providers import EXAMPLES

ROOT = EXAMPLES.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
END = "--- end of command ---"


def commands_of(page):
    for language, block in re.findall(
        r"```(console|python|yaml)\n(.*?)```", page.read_text(), re.S
    ):
        if language == "python":
            yield f"python - <<'PYTHON'\n{block}PYTHON", ""
        elif language == "yaml":
            for path in re.findall(r"\A# (\S+\.yaml)\n", block):
                yield f"mkdir -p $(dirname {path}); cat > {path} <<'YAML'\n{block}YAML", ""
        else:
            yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M)


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if any(commands_of(p))], ids=lambda p: p.name)
def test_commands_work_as_shown(page, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    commands = list(commands_of(page))
    script = "".join(f"{command}\necho '{END}'\n" for command, _ in commands)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=os.environ | path)
    for (command, shown), output in zip(commands, printed.decode().split(f"{END}\n"), strict=False):
        pattern = ".*".join(map(re.escape, shown.split("...")))
        assert not shown or re.fullmatch(pattern, output, re.S), f"{command}\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readmes_picture_is_what_draw_draws(report):
    drawn = report.draw(State({"report": {"digest": "88e0"}}), format="svg")
    assert (ROOT / "docs/weekly-report.svg").read_text() == drawn


def test_the_reference_is_what_the_docstrings_say():
    assert reference.PAGE.read_text() == reference.page(), "run python -m tests.support.reference"
