"""The validation table: its rules, and that the manual shows what the stored measurements give."""

import json
import shutil
import subprocess
import sys

import pytest
from conftest import SOURCE

sys.path.insert(0, str(SOURCE / "scripts/measure"))
from validation_table import Row


def row(setting, measured, predicted, from_b=None):
    def spread(value):
        return {"estimate": value, "low": value - 0.05, "high": value + 0.05}

    return Row(setting, "db", "", True, spread(measured), spread(predicted), 0, {}, from_b=from_b)


@pytest.mark.parametrize(
    ("judged", "result", "holds"),
    [
        (row("toll", 0.40, 0.49), "hit", False),
        (row("toll", 0.40, 0.51), "miss", False),
        (row("ibpb", 0.40, 0.53), "hit", False),
        (row("ibpb", 0.40, 0.25), "miss", False),
        (row("ssbd", 0.05, 0.07), "hit", True),
        (row("ssbd", 0.05, 0.09), "miss", True),
        (row("ssbd", 0.20, 0.20), "no target", True),
        (row("toll", 0.20, 0.40, from_b=0.2), "bound", True),
        (row("toll", 0.40, 0.20, from_b=0.4), "miss", False),
    ],
)
def test_a_row_is_judged_by_its_target(judged, result, holds):
    assert (judged.result(), judged.holds()) == (result, holds)


def test_the_published_table_is_what_the_model_predicts_today(ktoll, tmp_path):
    stored = SOURCE / "results/reference/validation"
    data = shutil.copytree(stored, tmp_path / "data")
    pages = {
        name: tmp_path / name.replace("/", "-") for name in ("README.md", "docs/validation.md")
    }
    for name, copy in pages.items():
        shutil.copy(SOURCE / name, copy)
    command = [sys.executable, "-B", SOURCE / "scripts/measure/validation.py", "--stored"]
    options = ["--ktoll", ktoll.program, "--data", data, "--pages", *pages.values()]
    subprocess.run([*command, *options], check=True, capture_output=True)
    assert len(json.loads((data / "table.json").read_text())["rows"]) > 40
    for name, copy in pages.items():
        assert copy.read_text() == (SOURCE / name).read_text(), "run validation.py --stored"
