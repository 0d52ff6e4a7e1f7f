// Work that enters no kernel. No mitigation should move it, so it shows the drift between runs.
#include <algorithm>
#include <array>
#include <ctime>

#include "bench/harness/case.h"
#include "bench/parts/chain.h"
#include "records/error.h"

namespace ktoll {
namespace {

void arithmetic(Loop& loop) {
  std::uint64_t seed = 3;
  loop.repeat([&] {
    std::uint64_t value = seed;
    for (int step = 0; step < 1000; ++step) {
      value = value * value + 1;
      keep(value);
    }
    seed = value;
  });
}

const Registration alu_case{{
    .name = "control/alu",
    .operation = "1,000 dependent multiplications and additions",
    .events = no_events,
    .quick = true,
    .run = arithmetic,
}};

// Fills the core's issue slots, so it slows as much as anything does when another thread, perhaps
// another guest's, shares the core. The dependent chains above and below hardly notice that.
void no_operations(Loop& loop) {
  loop.repeat([] { asm volatile(".rept 1000\n nop\n .endr"); });
}

const Registration throughput_case{{
    .name = std::string(drift_control),
    .operation = "1,000 instructions that do nothing",
    .events = no_events,
    .quick = true,
    .run = no_operations,
}};

// Too large for the first cache and small enough for the second, which no other core shares.
void memory_walk(Loop& loop) {
  constexpr std::size_t lines = 2048;
  Chain chain = Chain::over_lines(lines);
  loop.repeat([&] { chain.walk(lines); });
}

const Registration memory_case{{
    .name = "control/memory",
    .operation = "2,048 dependent loads over 128 KiB",
    .events = no_events,
    .quick = true,
    .run = memory_walk,
}};

void require_vdso_clock() {
  constexpr std::array read_in_kernel{"hpet", "acpi_pm", "pit", "jiffies", "refined-jiffies"};
  const std::string source =
      read_kernel_file("/sys/devices/system/clocksource/clocksource0/current_clocksource")
          .value_or("");
  if (std::find(read_in_kernel.begin(), read_in_kernel.end(), source) != read_in_kernel.end()) {
    throw HostCannot("the clock source, " + source +
                     ", is read in the kernel, so it is no control");
  }
}

void vdso_clock(Loop& loop) {
  require_vdso_clock();
  timespec now{};
  loop.repeat([&] { expect(::clock_gettime(CLOCK_MONOTONIC, &now), 0, "clock_gettime"); });
}

const Registration clock_case{{
    .name = "control/vdso_clock",
    .operation = "one clock_gettime through the vDSO",
    .events = no_events,
    .quick = true,
    .run = vdso_clock,
}};

}  // namespace
}  // namespace ktoll
