#!/usr/bin/env python3
"""Loads ktoll's JSON export into pandas, and prints a summary of its rounds or trials.

ktoll export before after --format json -o export.json
python3 load_export.py export.json
"""

import argparse
import json
import sys
from pathlib import Path

import pandas as pd


def load_tables(path: Path) -> dict[str, pd.DataFrame]:
    """One data frame for each table that has rows: rounds, trials, changes and so on."""
    export = json.loads(path.read_text(encoding="utf-8"))
    if not isinstance(export, dict) or export.get("kind") != "export":
        raise ValueError("it is not from `ktoll export --format json`")
    return {
        name: pd.DataFrame(rows) for name, rows in export.items() if isinstance(rows, list) and rows
    }


def summarise(table: pd.DataFrame, keys: list[str], value: str) -> pd.DataFrame:
    """Keeps the caveat, which says where a figure is emulated or a stand-in's."""
    groups = [key for key in ["place", *keys, "side", "caveat"] if table[key].any()]
    return table.groupby(groups, sort=False)[value].agg(["count", "min", "median", "max"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("export", type=Path)
    path = parser.parse_args().export
    try:
        tables = load_tables(path)
    except (OSError, ValueError) as error:
        sys.exit(f"{path}: {error}")
    for name, table in tables.items():
        print(f"{name}: {len(table)} rows")
    if "rounds" in tables:
        print("\nns for one operation")
        print(summarise(tables["rounds"], ["name"], "real_ns").sort_index().round(1).to_string())
    if "trials" in tables:
        print(summarise(tables["trials"], ["name", "metric"], "value").sort_index().to_string())


if __name__ == "__main__":
    main()
