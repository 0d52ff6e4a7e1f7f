#!/usr/bin/env python3
"""Times `ktoll report` over a fleet of 1,000 runs, and reports its peak memory.

The fleet is copies of one `ktoll ab -o DIR`, each host with its own name and a folder of its own.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path


def make_fleet(ab: Path, fleet: Path, hosts: int, sides: list[str]) -> int:
    size = 0
    for side in sides:
        text = (ab / side).read_text()
        for host in range(hosts):
            (fleet / f"db{host}").mkdir(exist_ok=True)
            own = text.replace('"host": {', f'"host": {{"name": "db{host}",', 1)
            size += (fleet / f"db{host}" / side).write_text(own)
    return size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ktoll", type=Path, help="the program")
    parser.add_argument("ab", type=Path, help="the folder of a `ktoll ab --anonymous`")
    parser.add_argument("--runs", type=int, default=1000)
    arguments = parser.parse_args()
    for sides in (["a.json"], ["a.json", "b.json"]):
        hosts = arguments.runs // len(sides)
        with tempfile.TemporaryDirectory() as folder:
            size = make_fleet(arguments.ab, Path(folder), hosts, sides)
            command = [arguments.ktoll, "report", folder, "-o", f"{folder}/report.html"]
            started = time.monotonic()
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
                _, status, usage = os.wait4(child.pid, 0)
            if status != 0:
                raise SystemExit("ktoll report failed")
            print(
                f"{hosts} hosts with {len(sides)} each, {size / 2**30:.1f} GiB of JSON: "
                f"{time.monotonic() - started:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB"
            )


if __name__ == "__main__":
    main()
