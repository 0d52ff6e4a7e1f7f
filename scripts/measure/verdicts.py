#!/usr/bin/env python3
"""Measures how often ktoll's verdicts are right, on real runs of this host.

runs   whole runs of one configuration: their cost, false verdicts, and a doubled getpid
pairs  `ab none none` beside Google Benchmark's compare.py, and what `ab` finds of known changes

Files that the folder already has are reused, so an interrupted measurement can go on.
"""

import argparse
import itertools
import json
import random
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[2] / "build"
COMPARE_PY = "/usr/share/benchmark/compare.py"
GETPID = "syscall/getpid"
PROCESS_SWITCH = "switch/pipe/peer=process"
PAIRED = f"^(control/alu|{GETPID}|{PROCESS_SWITCH}|fault/anon)$"

Json = dict[str, Any]


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def time_rows(build: Path, a: Path, b: Path) -> list[Json]:
    rows = json.loads(output_of(build / "ktoll", "compare", "--json", a, b))["rows"]
    return [row for row in rows if row["metric"] == "time"]


def share(flags: Iterable[bool]) -> str:
    known = list(flags)
    return f"{sum(known)} of {len(known)} ({sum(known) / len(known):.1%})"


def report_identical(title: str, rows: list[Json]) -> None:
    width = statistics.median((row["ratio_high"] - row["ratio_low"]) / 2 for row in rows)
    print(f"{title}: verdicts {share(row['verdict'] != 'unresolved' for row in rows)},")
    print(
        f"  intervals that hold 1: {share(r['ratio_low'] <= 1 <= r['ratio_high'] for r in rows)},"
    )
    print(f"  median interval ±{width:.2%}")


def write_scaled(source: Path, target: Path, factor: float) -> None:
    run = json.loads(source.read_text())
    for row in run["benchmarks"]:
        if row["name"] == GETPID:
            row["real_time"] *= factor
    target.write_text(json.dumps(run))


def compare_runs(build: Path, a: Iterable[Path], b: Iterable[Path], factor: float) -> list[Json]:
    with tempfile.TemporaryDirectory() as scratch:
        folders = Path(scratch, "a"), Path(scratch, "b")
        for folder in folders:
            folder.mkdir()
        for path in a:
            shutil.copy(path, folders[0])
        for path in b:
            write_scaled(path, folders[1] / path.name, factor)
        return time_rows(build, *folders)


def measure_runs(build: Path, folder: Path, count: int, flags: list[str]) -> None:
    paths = [folder / f"{number}.json" for number in range(count)]
    for path in paths:
        if not path.exists():
            start = time.monotonic()
            output_of(build / "ktoll", "run", "--anonymous", *flags, "-o", path)
            peak_mib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
            print(f"run: {time.monotonic() - start:.1f} s, largest process {peak_mib:.0f} MiB")
    for size in (1, 3):
        # Earlier runs against later ones, as across a reboot, so that drift counts against us.
        choices = list(itertools.combinations(paths, 2 * size))
        chosen = random.Random(1).sample(choices, min(len(choices), 30))
        if not chosen:
            continue
        same = [row for c in chosen for row in compare_runs(build, c[:size], c[size:], 1)]
        report_identical(f"{size} against {size}", same)
        doubled = [row for c in chosen for row in compare_runs(build, c[:size], c[size:], 2)]
        found = (row["verdict"] == "worse" for row in doubled if row["name"] == GETPID)
        print(f"  doubled getpid resolved: {share(found)}")


def paired_rows(build: Path, folder: Path, setting: str, chosen: str) -> list[Json]:
    if not (folder / "b.json").exists():
        output_of(build / "ktoll", "ab", "none", setting, "--filter", chosen, "-o", folder)
    return time_rows(build, folder / "a.json", folder / "b.json")


def compare_py_calls(build: Path, folder: Path) -> list[bool]:
    """Whether the U test calls each benchmark different, with one process a side."""
    report = folder / "compare.py.json"
    if not report.exists():
        sides = [folder / "library-a.json", folder / "library-b.json"]
        for side in sides:
            flags = [f"--benchmark_filter={PAIRED}", "--benchmark_repetitions=10"]
            output_of(
                build / "ktoll-bench",
                *flags,
                "--benchmark_min_time=0.004",
                f"--benchmark_out={side}",
            )
        output_of("/usr/bin/python3", COMPARE_PY, "-d", report, "benchmarks", *sides)
    return [
        row["utest"]["time_pvalue"] < 0.05 for row in json.loads(report.read_text()) if row["utest"]
    ]


def measure_pairs(build: Path, folder: Path, count: int) -> None:
    repeats = [folder / f"none-{number}" for number in range(count)]
    rows = [row for repeat in repeats for row in paired_rows(build, repeat, "none", PAIRED)]
    report_identical("ab none none", rows)
    seconds = sum(json.loads((r / "a.json").read_text())["ktoll"]["seconds"] for r in repeats)
    print(f"  {seconds / len(rows):.2f} s for each benchmark")
    calls = (call for repeat in repeats for call in compare_py_calls(build, repeat))
    print(f"compare.py: called different {share(calls)}")
    for setting in ("toll=2000ns", "ibpb"):
        chosen = f"^(control/.*|{GETPID}|switch/pipe/peer=(process|thread))$"
        try:
            found = paired_rows(build, folder / setting, setting, chosen)
        except subprocess.CalledProcessError as refusal:
            print(refusal.stderr.strip())
            continue
        for row in found:
            change = f"{row['delta']:+.1f} ({row['delta_low']:+.1f} to {row['delta_high']:+.1f})"
            print(f"{setting} {row['name']}: {row['a']:.1f} ns {change} {row['verdict']}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["runs", "pairs"])
    parser.add_argument("folder", type=Path, help="keeps the measurements")
    parser.add_argument("--count", type=int, help="of runs (8) or of repeats (20)")
    parser.add_argument("--quick", action="store_true", help="for runs")
    parser.add_argument("--build", type=Path, default=BUILD)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    if options.what == "runs":
        flags = ["--quick"] if options.quick else []
        measure_runs(options.build, options.folder, options.count or 8, flags)
    else:
        measure_pairs(options.build, options.folder, options.count or 20)


if __name__ == "__main__":
    main()
