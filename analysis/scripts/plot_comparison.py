#!/usr/bin/env python3
"""Draws each change in ktoll's JSON export, with its 95% interval.

ktoll export before after --format json -o export.json
python3 plot_comparison.py export.json changes.png
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

Row = dict[str, Any]

# Told apart by shape as well, for colour-blind readers and for print.
STYLES = {"worse": ("#d55e00", ">"), "better": ("#0072b2", "<"), "unresolved": ("#777777", "o")}


def load_changes(path: Path) -> list[Row]:
    export = json.loads(path.read_text(encoding="utf-8"))
    changes = export.get("changes", []) if isinstance(export, dict) else []
    rows = [row for row in changes if "ratio" in row and not row["counter"]]
    if not rows:
        raise ValueError("it has no changes; give `ktoll export --format json` two sides")
    return rows


def name_of(row: Row, with_side: bool) -> str:
    metric = "" if row["metric"] == "time" else row["metric"]
    parts = [row["place"], row["name"], metric, f"({row['side']})" if with_side else ""]
    return " ".join(part for part in parts if part)


def draw(rows: list[Row]) -> Figure:
    sides = sorted({row["side"] for row in rows})
    figure = Figure(figsize=(9, min(1.5 + 0.22 * len(rows), 300)), layout="constrained")
    axes = figure.subplots()
    for line, row in enumerate(rows):
        colour, marker = STYLES[row["verdict"]]
        if "ratio_low" in row and "ratio_high" in row:
            axes.hlines(line, (row["ratio_low"] - 1) * 100, (row["ratio_high"] - 1) * 100, colour)
        axes.plot((row["ratio"] - 1) * 100, line, marker, color=colour, label=row["verdict"])
    marks, verdicts = axes.get_legend_handles_labels()
    legend = dict(zip(verdicts, marks))
    axes.legend(legend.values(), legend.keys())
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(rows)), [name_of(row, len(sides) > 1) for row in rows])
    axes.set_ylim(len(rows), -1)
    axes.set_xlabel("change in %, with its 95% interval")
    caveats = "; ".join(sorted({row["caveat"] for row in rows} - {""}))
    axes.set_title(f"{', '.join(sides)} against {rows[0]['baseline']}\n{caveats}".strip())
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("export", type=Path)
    parser.add_argument("picture", type=Path, help="a .png, .svg or .pdf file to write")
    arguments = parser.parse_args()
    # A label with dollar signs is not a formula.
    matplotlib.rcParams["text.parse_math"] = False
    try:
        rows = load_changes(arguments.export)
    except (OSError, ValueError) as error:
        sys.exit(f"{arguments.export}: {error}")
    draw(rows).savefig(arguments.picture)


if __name__ == "__main__":
    main()
