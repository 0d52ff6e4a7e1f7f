#!/usr/bin/env python3
"""Times `ktoll import` on generated Solr request logs, and takes its greatest memory."""

from __future__ import annotations

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent.parent
PREFIX = (
    "2024-05-11 08:15:00.111 INFO  (qtp1830712962-41) [c:parts s:shard1 r:core_node3 "
    "x:parts_shard1_replica_n1] o.a.s.c.S.Request webapp=/solr "
)
STACK_FRAME = "\tat org.apache.solr.handler.RequestHandlerBase.handleRequest(Handler.java:226)\n"


def megabyte_of_log() -> tuple[str, int]:
    """Queries, each with a shard's request and some with a stack trace; and their number."""
    chance = random.Random(1)
    text = ""
    queries = 0
    while len(text) < 1_000_000:
        request = f"{PREFIX}path=/select params={{q=part{chance.randrange(10**6)}&wt=json"
        outcome = f"hits=118 status=0 QTime={chance.lognormvariate(2, 1):.0f}\n"
        text += f"{request}&isShard=true}} {outcome}{request}}} {outcome}"
        queries += 1
        if queries % 100 == 0:
            text += STACK_FRAME * 40
    return text, queries


def read_once(ktoll: Path, log: Path, queries: int) -> tuple[float, float]:
    """Seconds and megabytes."""
    start = time.monotonic()
    with subprocess.Popen([ktoll, "import", "--json", log], stdout=subprocess.PIPE) as reader:
        assert reader.stdout is not None
        reading = json.load(reader.stdout)
        usage = os.wait4(reader.pid, 0)[2]
    if reading["runs"][0]["operations"] != queries:
        raise SystemExit(f"ktoll did not find the log's {queries} queries")
    return time.monotonic() - start, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=CHECKOUT / "build")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[10, 100, 1000])
    options = parser.parse_args()
    text, queries = megabyte_of_log()
    print("log MB  median of 3, s  memory at most, MB")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "solr.log"
        for size in options.megabytes:
            with log.open("w") as file:
                file.writelines([text] * size)
            readings = [read_once(options.build / "ktoll", log, queries * size) for _ in range(3)]
            seconds, memory = zip(*readings)
            print(f"{size:6}  {statistics.median(seconds):14.3f}  {max(memory):18.0f}", flush=True)


if __name__ == "__main__":
    main()
