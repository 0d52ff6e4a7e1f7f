#!/usr/bin/env python3
"""Times `ktoll report` over 1,000 runs, and reports its peak memory.

The runs are copies of two real ones, each with a host and a date of its own.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path


def template(run: Path) -> str:
    """The run as ktoll lays it out, with marks for the host's name and the date."""
    content = json.loads(run.read_text())
    content["ktoll"]["host"]["name"] = "@HOST@"
    content["ktoll"]["date"] = "@DATE@"
    return json.dumps(content, indent=1, sort_keys=True)


def write_runs(folder: Path, states: list[str], runs: int, hosts: int) -> int:
    size = 0
    for number in range(runs):
        host = f"db{number % hosts}"
        date = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(number))
        text = states[number // hosts % len(states)].replace("@HOST@", host)
        (folder / host).mkdir(exist_ok=True)
        size += (folder / host / f"{number}.json").write_text(text.replace("@DATE@", date))
    return size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ktoll", type=Path, help="the program")
    parser.add_argument("states", type=Path, nargs=2, help="one host's runs in two states")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--hosts", type=int, nargs="+", default=[1000, 500, 1])
    arguments = parser.parse_args()
    states = [template(run) for run in arguments.states]
    for hosts in arguments.hosts:
        with tempfile.TemporaryDirectory() as folder:
            size = write_runs(Path(folder), states, arguments.runs, hosts)
            page = Path(folder) / "report.html"
            command = [arguments.ktoll, "report", folder, "-o", page]
            started = time.monotonic()
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
                _, status, usage = os.wait4(child.pid, 0)
            if status != 0:
                raise SystemExit("ktoll report failed")
            print(
                f"{arguments.runs} runs of {hosts} hosts, {size / 2**30:.1f} GiB of JSON: "
                f"{time.monotonic() - started:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB, "
                f"a page of {page.stat().st_size / 2**10:.0f} KiB"
            )


if __name__ == "__main__":
    main()
