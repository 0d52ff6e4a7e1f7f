"""From a git URL to a release archive to an installation, with the sources then removed.

One unoptimised build serves all of it, and uses Google Benchmark 1.9.5, where the main build uses
the distribution's.
"""

import os
import re
import shutil

import pytest


@pytest.fixture(scope="module")
def newest_benchmark(source, succeed):
    prefix = source / ".cache/benchmark-1.9.5"
    if not (prefix / "lib/pkgconfig/benchmark.pc").exists():
        succeed("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "benchmark=1.9.5")
    return prefix


def commit_working_tree(source, origin, succeed):
    """So that the test sees changes that are not committed yet."""
    listing = succeed("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=source)
    for name in filter(lambda name: (source / name).is_file(), listing.split("\0")):
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / name, origin / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        succeed("git", *command, cwd=origin)


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path: (folder / path).read_bytes() for path in paths if path.parts[0] != ".git"}


@pytest.fixture(scope="module")
def prefix(source, newest_benchmark, succeed, unpack, tmp_path_factory):
    work, prefix = tmp_path_factory.mktemp("sources"), tmp_path_factory.mktemp("prefix")
    commit_working_tree(source, work / "origin", succeed)
    succeed("git", "clone", (work / "origin").as_uri(), work / "clone")
    succeed("meson", "setup", work / "dist", work / "clone", "-Dtests=false")
    succeed("meson", "dist", "-C", work / "dist", "--no-tests", "--formats=gztar")
    (archive,) = (work / "dist/meson-dist").glob("*.tar.gz")
    release = unpack(archive, work / "release")
    # So a build of the one shows that the other builds.
    assert files_in(release) == files_in(work / "clone")

    libraries = newest_benchmark / "lib"
    options = [f"--prefix={prefix}", "-Dtests=false", "-Doptimization=0", "-Dwerror=true"]
    options += [
        f"-Dpkg_config_path={libraries}/pkgconfig",
        f"-Dcpp_link_args=-Wl,-rpath,{libraries}",
    ]
    succeed("meson", "setup", work / "build", release, *options)
    succeed("meson", "compile", "-C", work / "build", "-j", len(os.sched_getaffinity(0)))
    succeed("meson", "install", "-C", work / "build")
    shutil.rmtree(work)
    return prefix


@pytest.fixture
def installed(ktoll, prefix):
    ktoll.program = prefix / "bin/ktoll"
    return ktoll


def test_it_measures_with_google_benchmark_1_9(installed, prefix, newest_benchmark, succeed):
    assert f"{newest_benchmark}/lib/libbenchmark.so" in succeed("ldd", prefix / "bin/ktoll-bench")
    data_home = installed.folder / "data"
    run = installed.json("run", "--quick", "--rounds", 2, env={"XDG_DATA_HOME": data_home})
    catalogue = {entry["name"] for entry in run["ktoll"]["catalogue"] if "skipped" not in entry}
    assert {row["run_name"] for row in run["benchmarks"]} == catalogue >= {"syscall/getpid"}
    assert len(list((data_home / "ktoll").glob("*.json"))) == 1


def test_it_finds_its_recipes(installed, source):
    recipes = [path.stem for path in (source / "lab/study/recipes").glob("*.toml")]
    message = installed.refuses("study", "no-such-recipe")
    assert recipes
    assert [name for name in recipes if name not in message] == []


def test_the_manual_page_has_every_command_and_only_real_flags(installed, prefix, succeed):
    environment = {"PATH": "/usr/bin:/bin", "MANPATH": prefix / "share/man", "MANWIDTH": "200"}
    page = succeed("man", "ktoll", env=environment)
    commands = re.findall(r"^  ([a-z]+)  ", installed("--help").stdout, re.M)
    synopses = dict(
        re.findall(r"^ +ktoll (\w+)(.*)", page.split("COMMANDS")[1].split("OPTIONS")[0], re.M)
    )
    assert sorted(synopses) == sorted(commands)
    for command, synopsis in synopses.items():
        usage = installed(command, "--help").stdout
        assert [flag for flag in re.findall(r"--\w[\w-]*", synopsis) if flag not in usage] == []
