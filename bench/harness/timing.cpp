#include "bench/harness/timing.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <exception>

#include "bench/harness/calibration.h"
#include "bench/harness/usage.h"
#include "probes/os/clock.h"

namespace ktoll {
namespace {

using Counts = std::map<std::string, double>;

// Only the x86-64 primitives ask for it.
std::uint64_t timestamp_counter() {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  return 0;
#endif
}

void warm_up(const Case& benchmark, const Batch& batch, std::int64_t iterations) {
  batch(whole_periods(static_cast<double>(iterations) / 4, benchmark.period));
}

// Where the CPU refuses the group after all, the round goes on without it.
OpenGroup open_if_possible(const CounterGroup& counters) {
  try {
    return OpenGroup(counters);
  } catch (const EventRefused&) {
    return OpenGroup({});
  }
}

// Totals for the whole loop.
Counts time_and_count(benchmark::State& state, const Case& benchmark,
                      const Surroundings& surroundings, const CounterGroup& counters) {
  Counts counts;
  const OpenGroup group = open_if_possible(counters);
  Loop loop(surroundings, [&](const Batch& batch) {
    const std::int64_t iterations = state.max_iterations;
    std::uint64_t ticks = 0;
    warm_up(benchmark, batch, iterations);
    const Usage usage = usage_during([&] {
      while (state.KeepRunningBatch(iterations)) {
        group.start();
        const double start = monotonic_seconds();
        const std::uint64_t first_tick = timestamp_counter();
        batch(iterations);
        ticks = timestamp_counter() - first_tick;
        state.SetIterationTime(monotonic_seconds() - start);
        group.stop();
      }
    });
    counts = group.counts();
    counts["switches"] = usage.switches();
    counts["faults"] = usage.faults;
    if (benchmark.in_tsc_cycles) counts["tsc_cycles"] = static_cast<double>(ticks);
  });
  benchmark.run(loop);
  return counts;
}

Counts count_untimed(const Case& benchmark, const Surroundings& surroundings,
                     std::int64_t iterations, const CounterGroup& counters) {
  const OpenGroup group = open_if_possible(counters);
  Loop loop(surroundings, [&](const Batch& batch) {
    warm_up(benchmark, batch, iterations);
    group.start();
    batch(iterations);
    group.stop();
  });
  benchmark.run(loop);
  return group.counts();
}

// Returns what the fixture threw, which must not pass through the library.
std::exception_ptr run_in_library(benchmark::State& state, const Case& benchmark,
                                  const Surroundings& surroundings, const CounterGroup& counters) {
  try {
    if (const auto reason = obstacle(benchmark, surroundings)) throw HostCannot(*reason);
    for (const auto& [key, total] : time_and_count(state, benchmark, surroundings, counters)) {
      state.counters[key] = total / static_cast<double>(state.max_iterations);
    }
    return nullptr;
  } catch (const std::exception& error) {
    const bool skipped = dynamic_cast<const HostCannot*>(&error) != nullptr;
    state.SkipWithError((std::string(skipped ? "skipped: " : "failed: ") + error.what()).c_str());
    return std::current_exception();
  }
}

bool is_failure(const std::exception_ptr& thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
    return false;
  } catch (const HostCannot&) {
    return false;
  } catch (const std::exception&) {
    return true;
  }
}

class RoundReporter : public benchmark::BenchmarkReporter {
 public:
  explicit RoundReporter(Round& round) : round_(round) {}

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    if (runs.empty() || runs.front().iterations == 0) return;
    const Run& run = runs.front();
    round_.iterations = run.iterations;
    round_.real_ns = run.real_accumulated_time * 1e9 / static_cast<double>(run.iterations);
    round_.cpu_ns = run.cpu_accumulated_time * 1e9 / static_cast<double>(run.iterations);
    for (const auto& [key, counter] : run.counters) round_.counters[key] = counter.value;
  }

 private:
  Round& round_;
};

}  // namespace

void initialize_library(int& argc, char** argv, void (*help)()) {
  static auto* const own_help = help;
  benchmark::Initialize(&argc, argv, [] {
    own_help();
    benchmark::PrintDefaultHelp();
  });
}

Round time_round(const Case& benchmark, const Surroundings& surroundings, std::int64_t iterations,
                 const CounterGroup& counters) {
  iterations = whole_periods(static_cast<double>(iterations), benchmark.period);
  // The kernel reloads a task's counters at each switch and copies them at each fork, which would
  // add to the very time that we take. Such operations are counted in a loop of their own.
  const bool count_apart = benchmark.events.switches != 0.0 && !counters.empty();
  const CounterGroup while_timing = count_apart ? CounterGroup{} : counters;
  std::exception_ptr thrown;
  const auto run = [&](benchmark::State& state) {
    thrown = run_in_library(state, benchmark, surroundings, while_timing);
  };
  // The library's own real time includes a system call for the CPU clock, so a dearer kernel entry
  // would show on work that makes none.
  benchmark::RegisterBenchmark(benchmark.name.c_str(), run)
      ->Iterations(iterations)
      ->Repetitions(1)
      ->UseManualTime();
  Round round{.name = benchmark.name};
  RoundReporter reporter(round);
  benchmark::RunSpecifiedBenchmarks(&reporter, ".");
  benchmark::ClearRegisteredBenchmarks();
  if (thrown) std::rethrow_exception(thrown);
  if (round.iterations != iterations) {
    throw Failed("Google Benchmark did not time the round; unset the BENCHMARK_ variables");
  }
  if (count_apart) {
    for (const auto& [key, total] : count_untimed(benchmark, surroundings, iterations, counters)) {
      round.counters.emplace(key, total / static_cast<double>(iterations));
    }
  }
  return round;
}

bool run_as_library_program(const Surroundings& surroundings) {
  bool failed = false;
  for (const Case& benchmark : cases()) {
    benchmark::RegisterBenchmark(benchmark.name.c_str(), [&](benchmark::State& state) {
      failed = is_failure(run_in_library(state, benchmark, surroundings, {})) || failed;
    });
  }
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();
  benchmark::Shutdown();
  if (matched == 0)
    throw BadInput("--benchmark_list_tests shows the names that a filter can match");
  return !failed;
}

}  // namespace ktoll
