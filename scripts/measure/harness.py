#!/usr/bin/env python3
"""Holds ktoll-bench against a bare loop and against `perf bench`, in alternation on one CPU.

Needs a C compiler and perf (Debian: linux-perf).
"""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent


def output_of(*command: object, given: str = "") -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, input=given, capture_output=True, text=True, check=True).stdout


def ktoll_ns(program: Path, name: str, iterations: int) -> float:
    request = json.dumps({"task": "time", "name": name, "iterations": iterations})
    return float(json.loads(output_of(program, "--serve", given=request))["round"]["real_ns"])


def program_ns(program: Path, iterations: int) -> float:
    return float(output_of(program, iterations))


def perf_ns(benchmark: str, iterations: int) -> float:
    report = output_of("perf", "bench", *benchmark.split(), "--loop", iterations)
    return float(re.findall(r"([\d.]+) usecs/op", report)[0]) * 1000


def alternate(pairs: int, ours: Callable[[], float], theirs: Callable[[], float]) -> str:
    """Both medians, and the median ratio of the pairs with its 95% interval by order statistics."""
    times: dict[Callable[[], float], list[float]] = {ours: [], theirs: []}
    for pair in range(pairs):
        for measure in (ours, theirs) if pair % 2 else (theirs, ours):
            times[measure].append(measure())
    excess = sorted(a / b - 1 for a, b in zip(times[ours], times[theirs]))
    rank = max(0, math.floor(pairs / 2 - 0.98 * math.sqrt(pairs)) - 1)
    return (
        f"{statistics.median(times[ours]):8.1f} {statistics.median(times[theirs]):8.1f}  "
        f"{statistics.median(excess):+.1%} ({excess[rank]:+.1%} to {excess[-1 - rank]:+.1%})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent.parent / "build")
    parser.add_argument("--pairs", type=int, default=40)
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["LC_ALL"] = "C"
    with tempfile.TemporaryDirectory() as folder:
        bare = Path(folder) / "bare_getpid"
        output_of("cc", "-O2", "-o", bare, HERE / "bare_getpid.c")
        # The first has a round's usual length. The others are longer, since perf does not warm up.
        contests: list[tuple[str, int, str, Callable[[int], float]]] = [
            ("syscall/getpid", 50_000, "a bare loop", partial(program_ns, bare)),
            *(
                (name, iterations, f"perf bench {rival}", partial(perf_ns, rival))
                for name, iterations, rival in [
                    ("syscall/getpid", 300_000, "syscall basic"),
                    ("switch/pipe/peer=process", 20_000, "sched pipe"),
                    ("switch/pipe/peer=thread", 20_000, "sched pipe -T"),
                ]
            ),
        ]
        print(f"{'Benchmark':25} {'Against':25} ktoll ns other ns  Difference (95%)")
        for name, iterations, rival, rival_ns in contests:
            ours = partial(ktoll_ns, options.build / "ktoll-bench", name, iterations)
            figures = alternate(options.pairs, ours, partial(rival_ns, iterations))
            print(f"{name:25} {rival:25} {figures}", flush=True)


if __name__ == "__main__":
    main()
