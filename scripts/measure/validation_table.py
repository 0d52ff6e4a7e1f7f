"""Judges each row of the validation table by fixed rules, and writes the table."""

from __future__ import annotations

import json
import re
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

# The error allowed, as a part of the measured increase. A small increase is held to points.
TOLERANCE = {"toll": 0.25, "ibpb": 0.35}
SMALL_INCREASE = 0.10
SMALL_TOLERANCE = 0.03
TITLES = {"toll": "`toll=2000ns`", "ibpb": "`ibpb`", "ssbd": "`ssbd`", "pti": "PTI, emulated"}


@dataclass
class Row:
    setting: str
    subject: str
    case: str
    held_out: bool
    measured: dict[str, float]
    predicted: dict[str, float]
    events_times_cost: float
    terms: dict[str, float]
    warnings: list[str] = field(default_factory=list)
    stand_in_for: str | None = None
    from_b: float | None = None  # the prediction from side B's mix, where the mix shifted

    def allowed_error(self) -> float | None:
        measured = self.measured["estimate"]
        if self.setting == "pti":
            return None
        if measured < SMALL_INCREASE:
            return SMALL_TOLERANCE
        return TOLERANCE[self.setting] * measured if self.setting in TOLERANCE else None

    def error(self, prediction: float) -> float:
        return prediction - self.measured["estimate"]

    def judge(self, prediction: float) -> str:
        allowed = self.allowed_error()
        if allowed is None:
            return "no target"
        if abs(self.error(prediction)) <= allowed:
            return "hit"
        return "bound" if self.from_b is not None and self.error(prediction) > 0 else "miss"

    def result(self) -> str:
        return self.judge(self.predicted["estimate"])

    def is_too_noisy(self) -> bool:
        """The measurement's own interval holds the prediction, so it cannot refute it."""
        return self.measured["low"] <= self.predicted["estimate"] <= self.measured["high"]

    def holds(self) -> bool:
        """Where the mix shifted, the prediction is only an upper bound."""
        measured = self.measured["estimate"]
        above_low = measured >= self.predicted["low"] or self.from_b is not None
        return above_low and measured <= self.predicted["high"]


def points(fraction: float) -> str:
    return f"{fraction * 100:+.{1 if abs(fraction) < 0.0995 else 0}f}"


def with_interval(increase: dict[str, float]) -> str:
    return "{} ({} to {})".format(*(points(increase[key]) for key in ("estimate", "low", "high")))


def markdown(header: list[str], lines: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *lines])


def line_of(row: Row) -> list[str]:
    case = re.sub(r"(placement=|,|/)", " ", row.case.removeprefix(row.subject)).replace("_", " ")
    name = " ".join([row.subject, *case.split()]) + ("" if row.held_out else " †")
    notes = [f"**{row.result()}**" if row.result() == "miss" else row.result()]
    if row.result() == "miss" and row.is_too_noisy():
        notes.append("noisy")
    if not row.holds():
        notes.append("outside")
    if row.from_b is not None:
        notes.append(f"`mix_shifted`, from B {points(row.from_b)}")
    notes += [f"`{code}`" for code in row.warnings]
    return [
        name + (f" (stand-in for {row.stand_in_for})" if row.stand_in_for else ""),
        with_interval(row.measured),
        with_interval(row.predicted),
        points(row.error(row.predicted["estimate"])),
        points(row.events_times_cost),
        points(row.error(row.events_times_cost)),
        "; ".join(notes),
    ]


def summary_of(title: str, rows: list[Row]) -> list[str]:
    results = [row.result() for row in rows]
    errors = [abs(row.error(row.predicted["estimate"])) for row in rows]
    plain_errors = [abs(row.error(row.events_times_cost)) for row in rows]
    return [
        title,
        str(len(rows)),
        *(str(results.count(result)) for result in ("hit", "bound", "miss", "no target")),
        str(sum(row.holds() for row in rows)),
        f"{statistics.mean(errors) * 100:.1f}",
        str(sum(row.judge(row.events_times_cost) == "hit" for row in rows)),
        f"{statistics.mean(plain_errors) * 100:.1f}",
    ]


def write_table(data: Path, rows: list[Row]) -> dict[str, str]:
    """Stores table.json, and returns the manual's generated parts by name."""
    judged = [{**asdict(row), "result": row.result(), "holds": row.holds()} for row in rows]
    lines = [json.dumps({k: v for k, v in row.items() if v is not None}) for row in judged]
    rounded = [json.loads(line, parse_float=lambda text: round(float(text), 4)) for line in lines]
    body = ",\n".join(json.dumps(row) for row in rounded)
    (data / "table.json").write_text(
        f'{{"kind": "validation", "format_version": 1, "rows": [\n{body}\n]}}\n'
    )

    real = [row for row in rows if row.setting != "pti"]
    groups = {title: [r for r in real if r.setting == name] for name, title in TITLES.items()}
    groups |= {"**All**": real, "Held out": [row for row in real if row.held_out]}
    counts = ["Rows", "Hit", "Bound", "Miss", "No target", "Interval holds", "Mean error"]
    parts = {
        "summary": markdown(
            ["", *counts, "Events × cost: hit", "Its mean error"],
            [summary_of(title, group) for title, group in groups.items() if group],
        )
    }
    header = ["Workload", "Measured", "Predicted", "Error", "Events × cost", "Error", "Result"]
    for setting in TITLES:
        parts[setting] = markdown(header, [line_of(r) for r in rows if r.setting == setting])
    return parts


def rewrite_page(page: Path, parts: dict[str, str]) -> None:
    """Replaces what stands between the page's markers."""
    text = page.read_text()
    for name, part in parts.items():
        start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
        before, found, rest = text.partition(start)
        if found:
            text = before + start + part + rest[rest.index(end) :]
    page.write_text(text)
