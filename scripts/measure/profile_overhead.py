#!/usr/bin/env python3
"""What ktoll profile costs and counts, beside perf stat. Run it as root on an idle machine.

Each tool attaches to a load whose system calls are known. A shared host's speed jumps by more than
any tool costs, so each short trial stands between two without a tool, and counts only where those
agree. The counts are checked apart, over a profile of the usual length.
"""

import argparse
import json
import math
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

BUILD = Path(os.environ.get("KTOLL_BUILD", Path(__file__).resolve().parents[2] / "build"))
CALLS_A_ROUND = {"getpid": 1, "mix": 7, "pipe": 4, "tcp": 4, "compute": 1}
BYSTANDER = "bystander"  # a getpid loop, while the tool watches another process
TRIAL_SECONDS = 0.1  # about two of the profiler's windows
ATTACH_SECONDS = 0.08
AGREEMENT = 0.03


class Load:
    """A process that does the same work each time it is asked."""

    def __init__(self, process: "subprocess.Popen[str]", calls: int) -> None:
        self.process = process
        self.calls = calls

    def ns_a_call(self) -> float:
        assert self.process.stdin
        assert self.process.stdout
        self.process.stdin.write("r")
        self.process.stdin.flush()
        return float(self.process.stdout.readline()) * 1e9 / self.calls


@contextmanager
def load_of(kind: str, rounds: int) -> Iterator[Load]:
    cpu = str(max(os.sched_getaffinity(0)))
    command = ["taskset", "-c", cpu, str(BUILD / "tests/known-load"), kind, str(rounds)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout
        run.stdout.readline()
        yield Load(run, rounds * CALLS_A_ROUND[kind])


def rounds_lasting(kind: str, seconds: float) -> int:
    with load_of(kind, 200_000 if kind == "getpid" else 5_000) as load:
        ns = min(load.ns_a_call() for _ in range(3))
    return int(seconds * 1e9 / ns / CALLS_A_ROUND[kind])


@contextmanager
def watching(tool: str, load: Load, output: Path) -> Iterator[None]:
    target = ["--pid", str(load.process.pid), "-o", str(output)]
    command = [str(BUILD / "ktoll"), *tool.split(), "--seconds", "3600"]
    if tool == "perf stat":
        # perf mounts tracefs where it finds none, which need not outlast it.
        command = ["unshare", "--mount", "perf", "stat", "-x,", "-e", "raw_syscalls:sys_enter"]
    with subprocess.Popen([*command, *target], stdout=subprocess.DEVNULL) as watcher:
        try:
            wait_until_counting(watcher)
            yield
        finally:
            watcher.send_signal(signal.SIGINT)


def wait_until_counting(watcher: "subprocess.Popen[bytes]") -> None:
    while watcher.poll() is None:
        time.sleep(0.01)
        opened = Path(f"/proc/{watcher.pid}/fd").iterdir()
        with suppress(FileNotFoundError):  # it closed one meanwhile
            if any("perf_event" in str(each.readlink()) for each in opened):
                time.sleep(ATTACH_SECONDS)
                return
    raise SystemExit("The tool ended without counting. Run this as root.")


def calls_counted(tool: str, output: Path) -> float:
    text = output.read_text()
    if tool == "perf stat":
        return float(text.splitlines()[-1].split(",")[0])
    return float(json.loads(text)["counts"]["syscalls"])


def median_and_interval(values: list[float]) -> tuple[float, float, float]:
    """The 95% interval is that of the sign test."""
    ordered = sorted(values)
    outside = max(math.floor(len(values) / 2 - 0.98 * math.sqrt(len(values))), 0)
    return statistics.median(ordered), ordered[outside], ordered[-1 - outside]


def measure_cost(name: str, tools: list[str], seconds: float, output: Path) -> None:
    kind = "getpid" if name == BYSTANDER else name
    added: dict[str, list[float]] = {tool: [] for tool in tools}
    with load_of(kind, rounds_lasting(kind, TRIAL_SECONDS)) as load, load_of(kind, 0) as other:
        bare = [load.ns_a_call()]
        end = time.monotonic() + seconds
        while time.monotonic() < end or not all(added.values()):
            for tool in tools:
                with watching(tool, other if name == BYSTANDER else load, output):
                    ns = load.ns_a_call()
                bare.append(load.ns_a_call())
                if abs(bare[-1] / bare[-2] - 1) < AGREEMENT:
                    added[tool].append(ns / statistics.mean(bare[-2:]) - 1)
    for tool, values in added.items():
        middle, low, high = median_and_interval(values)
        share = middle / statistics.median(added["perf stat"])
        interval = f"{low:+.1%} to {high:+.1%}"
        print(
            f"{name:<11}{statistics.median(bare):>9.0f}  {tool:<17}{len(values):>6}"
            f"{middle:>+8.1%}{interval:>19}{share:>14.0%}",
            flush=True,
        )


def measure_count(kind: str, tool: str, seconds: float, output: Path) -> None:
    with load_of(kind, rounds_lasting(kind, seconds)) as load, watching(tool, load, output):
        load.ns_a_call()
    error = calls_counted(tool, output) / load.calls - 1
    margin = "" if tool == "perf stat" else f"{margin_of(output):.1%}"
    print(f"{kind:<11}{tool:<17}{load.calls:>12,}{error:>+9.2%}{margin:>15}", flush=True)


def margin_of(output: Path) -> float:
    return float(json.loads(output.read_text()).get("uncertainty", {}).get("syscalls", 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["cost", "counts"])
    parser.add_argument("--load", action="append", choices=[*CALLS_A_ROUND, BYSTANDER])
    parser.add_argument("--seconds", type=float, help="for each load (default: 30; counts, 10)")
    parser.add_argument("--exact", action="store_true", help="measure that mode too")
    options = parser.parse_args()
    # A background job ignores SIGINT, and so would the tools that we end with it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    tools = ["perf stat", "profile"] + ["profile --exact"] * options.exact
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "counts"
        if options.what == "cost":
            print(
                "load       ns a call  tool             trials   added       95% interval", end=""
            )
            print("  of perf stat")
            for name in options.load or ["getpid", "mix", "pipe", BYSTANDER]:
                measure_cost(name, tools, options.seconds or 30, output)
            return
        print("load       tool                    calls    error  stated margin")
        for kind in options.load or ["getpid", "mix", "pipe"]:
            if kind == BYSTANDER:
                parser.error("a bystander's calls are not counted")
            for tool in tools:
                # One that counts throughout needs no length to be right.
                seconds = (options.seconds or 10) if tool == "profile" else 0.2
                measure_count(kind, tool, seconds, output)


if __name__ == "__main__":
    main()
