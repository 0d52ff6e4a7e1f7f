"""What `ktoll vm` refuses before it boots anything. tests/system boots real kernels."""

import platform

import pytest

BOOTS = ["--boot", "", "--boot", "nopti"]


@pytest.fixture
def vm(ktoll):
    (ktoll.folder / "kernel").write_bytes(b"MZ")
    return ["vm", "--kernel", "kernel", "--results", ktoll.results]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--boot", "nopti"], "once for each side"),
        ([*BOOTS, "--repeat", "0"], "--repeat"),
        ([*BOOTS, "--accel", "xen"], "kvm or tcg"),
        ([*BOOTS, "--timeout", "5"], "unit"),
        ([*BOOTS, "--memory-mib", "1"], "--memory-mib"),
        ([*BOOTS, "--cpus", "1000"], "--cpus"),
        ([*BOOTS, "--fail-over", "5%", "--", "true"], "nothing to test"),
        ([*BOOTS, "--disk", "."], "no disk"),
        ([*BOOTS, "--bundle", "."], "libexec/ktoll"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_stored(ktoll, vm, arguments, cause):
    assert cause in ktoll.refuses(*vm, *arguments)
    assert not ktoll.results.exists()


def test_a_file_that_is_no_kernel_is_refused(ktoll, vm):
    (ktoll.folder / "kernel").write_text("CONFIG_64BIT=y\n")
    assert "not a Linux kernel" in ktoll.refuses(*vm, *BOOTS)
    assert "No such file" in ktoll.refuses("vm", "--kernel", "missing", *BOOTS)


def test_a_missing_qemu_is_named_with_its_package(ktoll, vm):
    message = ktoll.refuses(*vm, *BOOTS, "--accel", "tcg", code=3, env={"PATH": "/missing"})
    assert f"qemu-system-{platform.machine()} is not installed" in message
    assert "package" in message


def test_the_guests_init_does_nothing_on_a_host(ktoll):
    assert "first process of a guest" in ktoll.refuses("guest-init")
    assert "guest-init" not in ktoll("--help").stdout
