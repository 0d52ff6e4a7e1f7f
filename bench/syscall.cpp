// Entry and exit, with next to no work between them.
#include <linux/futex.h>

#include <cerrno>
#include <ctime>

#include "bench/harness/case.h"
#include "bench/parts/entry.h"
#include "records/error.h"

namespace ktoll {
namespace {

void getpid_call(Loop& loop) { loop.repeat(KernelEntry()); }

const Registration getpid_case{{
    .name = "syscall/getpid",
    .operation = "one raw getpid",
    .events = one_call,
    .feels = entry_mitigations,
    .quick = true,
    .run = getpid_call,
}};

void invalid_call(Loop& loop) {
  // Not -1, which tracers and filters treat as a call to be skipped.
  constexpr long no_such_call = 9999;
  if (::syscall(no_such_call) != -1 || errno != ENOSYS) {
    throw HostCannot("a seccomp filter answers unknown system calls in the kernel's place");
  }
  loop.repeat([] { expect(::syscall(no_such_call), -1, "an invalid system call"); });
}

const Registration invalid_case{{
    .name = "syscall/invalid",
    .operation = "one call with a number that the kernel does not have",
    .events = one_call,
    .feels = entry_mitigations,
    .run = invalid_call,
}};

void clock_call(Loop& loop) {
  timespec now{};
  loop.repeat(
      [&] { expect(::syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now), 0, "clock_gettime"); });
}

const Registration forced_clock_case{{
    .name = "syscall/clock_gettime",
    .operation = "one clock_gettime forced into the kernel",
    .events = one_call,
    .feels = kernel_mitigations,
    .run = clock_call,
}};

void futex_wake(Loop& loop) {
  int word = 0;
  loop.repeat([&] { expect(::syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1), 0, "futex"); });
}

const Registration futex_case{{
    .name = "syscall/futex_wake",
    .operation = "one futex wake that finds no waiter",
    .events = one_call,
    .feels = kernel_mitigations,
    .quick = true,
    .run = futex_wake,
}};

}  // namespace
}  // namespace ktoll
