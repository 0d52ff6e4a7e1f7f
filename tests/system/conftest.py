"""Real kernels and the bundle, made once for all the system tests."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def succeed():
    """Runs a command that must succeed, and returns its standard output."""

    def run(*command, timeout=900, **options):
        done = subprocess.run(
            list(map(str, command)),
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
            stdin=subprocess.DEVNULL,
            **options,
        )
        assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
        return done.stdout.strip()

    return run


@pytest.fixture(scope="session")
def amd64_kernel(source, succeed):
    return Path(succeed(source / "scripts/fetch", "kernel", "amd64"))


@pytest.fixture(scope="session")
def bundle_archive(source, build, succeed, tmp_path_factory):
    archive = tmp_path_factory.mktemp("bundle") / "ktoll.tar.gz"
    succeed(source / "scripts/bundle", "--build", build, "-o", archive)
    return archive


@pytest.fixture(scope="session")
def unpack(succeed):
    """Unpacks an archive's one folder as the folder named."""

    def into(archive, folder):
        folder.mkdir(parents=True)
        succeed("tar", "-xf", archive, "-C", folder, "--strip-components=1")
        return folder

    return into


@pytest.fixture(scope="session")
def in_own_mounts():
    """The command that runs a shell script in a mount namespace, which ends with it."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    return lambda *script: ["unshare", "--mount", *as_root, "sh", "-ec", *map(str, script)]
