// Entries that the program did not ask for.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "bench/harness/case.h"
#include "bench/parts/scratch_file.h"
#include "probes/os/mapping.h"

namespace ktoll {
namespace {

// A page faults only once, so one madvise drops them all after this many.
constexpr std::size_t pages = 128;
constexpr Events one_fault{.syscalls = 1.0 / pages, .switches = 0, .faults = 1};

template <class Access>
void fault_in_turn(Loop& loop, const Mapping& memory, Access access) {
  const std::size_t stride = memory.size() / pages;
  std::size_t page = 0;
  loop.repeat([&] {
    access(memory.data() + page * stride);
    if (++page == pages) {
      memory.discard();
      page = 0;
    }
  });
}

void anonymous_fault(Loop& loop) {
  fault_in_turn(loop, Mapping::anonymous(pages * page_bytes()), touch);
}

const Registration anonymous_case{{
    .name = "fault/anon",
    .operation = "the first write to an anonymous page, and its share of freeing 128",
    .events = one_fault,
    .feels = kernel_mitigations,
    .quick = true,
    .period = pages,
    .run = anonymous_fault,
}};

// A read fault also maps the cached pages in the 64 KiB around it. Here those are holes.
void file_fault(Loop& loop) {
  const std::size_t stride = 16 * page_bytes();
  const Descriptor file = memory_file(pages * stride);
  const Mapping memory = Mapping::of_file(file, pages * stride, MAP_SHARED);
  for (std::size_t page = 0; page < pages; ++page) touch(memory.data() + page * stride);
  memory.discard();
  fault_in_turn(loop, memory, [](const volatile char* byte) { expect(*byte, 1, "a file's page"); });
}

const Registration file_case{{
    .name = "fault/file",
    .operation = "the first read of a file's cached page, and its share of unmapping 128",
    .events = one_fault,
    .feels = kernel_mitigations,
    .quick = true,
    .period = pages,
    .run = file_fault,
}};

void copy_on_write_fault(Loop& loop) {
  const std::size_t bytes = pages * page_bytes();
  const Descriptor file = memory_file(bytes);
  Mapping::of_file(file, bytes, MAP_SHARED).populate();
  fault_in_turn(loop, Mapping::of_file(file, bytes, MAP_PRIVATE), touch);
}

const Registration copy_on_write_case{{
    .name = "fault/cow",
    .operation = "a write that copies a privately mapped page, and its share of freeing 128",
    .events = one_fault,
    .feels = kernel_mitigations,
    .period = pages,
    .run = copy_on_write_fault,
}};

void huge_fault(Loop& loop) {
  const Mapping memory = Mapping::huge(huge_page_bytes);
  loop.repeat([&] {
    memory.discard();
    // With small pages, the second touch would show as a second fault.
    touch(memory.data());
    touch(memory.data() + huge_page_bytes - 1);
  });
  // The supply may have run out meanwhile.
  memory.discard();
  memory.populate_huge();
}

const Registration huge_case{{
    .name = "fault/huge",
    .operation = "the first write to a 2 MiB page, which zeroes it, and freeing it",
    .events = {.syscalls = 1, .switches = 0, .faults = 1},
    .feels = kernel_mitigations,
    .run = huge_fault,
}};

volatile std::sig_atomic_t signal_arrived = 0;

void signal_delivery(Loop& loop) {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { signal_arrived = 1; };
  checked(::sigaction(SIGUSR1, &action, nullptr), "sigaction");
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGUSR1);
  checked(::sigprocmask(SIG_UNBLOCK, &signals, nullptr), "sigprocmask");
  const long process = ::getpid();
  const long thread = ::syscall(SYS_gettid);
  loop.repeat([&] {
    signal_arrived = 0;
    expect(::syscall(SYS_tgkill, process, thread, SIGUSR1), 0, "tgkill");
    expect(signal_arrived, 1, "the signal's handler");
  });
}

const Registration signal_case{{
    .name = "fault/signal",
    .operation = "one signal to the thread itself: tgkill, the handler and sigreturn",
    .events = {.syscalls = 2, .switches = 0, .faults = 0},
    .feels = kernel_mitigations,
    .run = signal_delivery,
}};

}  // namespace
}  // namespace ktoll
