#!/usr/bin/env python3
"""What ktoll profile costs and counts, beside perf stat. Run it as root on an idle machine.

Each tool attaches to a load whose system calls are known. The tools take turns, and each figure
is that of the fastest round, since noise only adds time.
"""

import argparse
import json
import os
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("KTOLL_BUILD", Path(__file__).resolve().parents[2] / "build"))
CALLS_A_ROUND = {"getpid": 1, "mix": 7, "pipe": 4, "tcp": 4, "compute": 1}
BYSTANDER = "bystander"  # a getpid loop, while the tool watches another process


@dataclass
class Trial:
    ns_a_call: float
    count_error: float | None = None


def start_load(kind: str, rounds: int) -> "subprocess.Popen[str]":
    cpu = str(max(os.sched_getaffinity(0)))
    command = ["taskset", "-c", cpu, str(BUILD / "tests/known-load"), kind, str(rounds)]
    load = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert load.stdout
    load.stdout.readline()
    return load


def work(load: "subprocess.Popen[str]") -> float:
    assert load.stdin
    assert load.stdout
    load.stdin.write("g")
    load.stdin.flush()
    return float(load.stdout.readline())


def tool_command(tool: str, pid: int, output: Path) -> list[str]:
    target = ["--pid", str(pid), "-o", str(output)]
    if tool == "perf stat":
        # perf mounts tracefs where it finds none, which need not outlast it.
        event = ["-x,", "-e", "raw_syscalls:sys_enter"]
        return ["unshare", "--mount", "perf", "stat", *event, *target]
    return [str(BUILD / "ktoll"), *tool.split(), "--seconds", "3600", *target]


def calls_counted(tool: str, output: Path) -> float:
    text = output.read_text()
    if tool == "perf stat":
        return float(text.splitlines()[-1].split(",")[0])
    return float(json.loads(text)["counts"]["syscalls"])


def trial(tool: str, name: str, rounds: int) -> Trial:
    kind = "getpid" if name == BYSTANDER else name
    calls = rounds * CALLS_A_ROUND[kind]
    with start_load(kind, rounds) as load, start_load(kind, 0) as other:
        if tool == "none":
            return Trial(work(load) * 1e9 / calls)
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder) / "counts"
            command = tool_command(tool, (other if name == BYSTANDER else load).pid, output)
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as watcher:
                time.sleep(0.2)
                ns = work(load) * 1e9 / calls
                watcher.send_signal(signal.SIGINT)
            return Trial(ns, None if name == BYSTANDER else calls_counted(tool, output) / calls - 1)


def rounds_lasting(name: str, seconds: float) -> int:
    kind = "getpid" if name == BYSTANDER else name
    rounds = 500_000 if kind == "getpid" else 10_000
    with start_load(kind, rounds) as load:
        return int(rounds * seconds / work(load))


def report(name: str, trials: dict[str, list[Trial]]) -> None:
    fastest = {tool: min(each.ns_a_call for each in tried) for tool, tried in trials.items()}
    added = {tool: ns - fastest["none"] for tool, ns in fastest.items()}
    for tool, tried in trials.items():
        errors = [each.count_error for each in tried if each.count_error is not None]
        spread = f"{min(errors):+.1%} to {max(errors):+.1%}" if errors else ""
        share = f"{added[tool] / added['perf stat']:.0%}"
        cost = f"{added[tool]:>+9.1f}{share:>14}" if tool != "none" else ""
        print(f"{name:<11}{tool:<17}{fastest[tool]:>9.1f}{cost}  {spread}".rstrip())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", action="append", choices=[*CALLS_A_ROUND, BYSTANDER])
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--seconds", type=float, default=0.25, help="of each trial")
    parser.add_argument("--exact", action="store_true", help="measure that mode too")
    options = parser.parse_args()
    print(f"{'load':<11}{'tool':<17}ns a call    added  of perf stat  error of the count")
    for name in options.load or ["getpid", "mix", "pipe", BYSTANDER]:
        rounds = rounds_lasting(name, options.seconds)
        tools = ["none", "perf stat", "profile"] + ["profile --exact"] * options.exact
        trials: dict[str, list[Trial]] = {tool: [] for tool in tools}
        for _ in range(options.rounds):
            for tool in tools:
                trials[tool].append(trial(tool, name, rounds))
        report(name, trials)


if __name__ == "__main__":
    main()
