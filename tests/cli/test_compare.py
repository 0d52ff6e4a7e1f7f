import json
import os

import pytest


@pytest.fixture
def run_text(ktoll):
    ktoll(
        "run", "--filter", "syscall/getpid", "--rounds", 3, "--round-time", "100us", "-o", "a.json"
    )
    return (ktoll.folder / "a.json").read_text()


def test_files_that_cannot_be_read_get_one_line_with_the_cause(ktoll, run_text):
    newer = json.loads(run_text)
    newer["ktoll"]["format_version"] = 99
    cases = {
        "empty": "",
        "truncated": run_text[: len(run_text) // 2],
        "newer": json.dumps(newer),
        "64": '{"benchmarks": ' + "[" * 100,
        "b.json": '{"some": "other program"}',
    }
    bad = ktoll.folder / "b.json"
    for cause, text in cases.items():
        bad.write_text(text)
        line = ktoll.refuses("compare", "a.json", "b.json")
        assert "b.json" in line
        assert cause in line
    for size, limit in ((300 << 20, "256 MiB"), (2 << 30, "1 GiB")):
        bad.write_text(run_text)
        os.truncate(bad, size)
        assert limit in ktoll.refuses("compare", "a.json", "b.json", timeout=20)
    assert "missing.json" in ktoll.refuses("compare", "a.json", "missing.json")
    assert "two sides" in ktoll.refuses("compare", "a.json")


def test_plain_google_benchmark_files_give_a_difference_and_no_verdict(ktoll, build):
    for name in ("a.json", "b.json"):
        flags = ["--benchmark_filter=syscall/getpid", "--benchmark_repetitions=2"]
        flags += ["--benchmark_min_time=0.002", f"--benchmark_out={name}"]
        ktoll("with", "none", "--", build / "ktoll-bench", *flags)
    row = ktoll.json("compare", "a.json", "b.json")["rows"][0]
    assert (row["name"], row["basis"], row["verdict"]) == ("syscall/getpid", "none", "unresolved")
    assert "delta_low" not in row


def test_every_command_has_an_example(ktoll):
    listing = ktoll("--help").stdout.split("Subcommands:")[1].split("Example:")[0]
    commands = [line.split()[0] for line in listing.splitlines() if line[2:3].isalpha()]
    assert {"run", "compare", "ab", "with"} <= set(commands)
    for command in commands:
        assert f"ktoll {command}" in ktoll(command, "--help").stdout.split("Example:")[1]
    assert ktoll("--version").stdout.startswith("ktoll ")
