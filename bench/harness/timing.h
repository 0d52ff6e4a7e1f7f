#pragma once

#include <cstdint>

#include "bench/harness/case.h"
#include "probes/counters/event_group.h"

// All that touches Google Benchmark.
namespace ktoll {

// Takes the library's own flags out of the arguments. --help prints `help` and then its text.
void initialize_library(int& argc, char** argv, void (*help)());

// One round of a fixed length, without the library's ramp-up. Throws what the fixture throws.
Round time_round(const Case& benchmark, const Surroundings& surroundings, std::int64_t iterations,
                 const CounterGroup& counters);

// Runs and reports the cases as the library's flags say. False where one of them failed.
bool run_as_library_program(const Surroundings& surroundings);

}  // namespace ktoll
