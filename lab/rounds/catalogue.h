#pragma once

#include <vector>

#include "lab/rounds/suite.h"
#include "records/benchmark.h"

namespace ktoll {

// The words that start `ktoll-bench` with this flag, for these options.
Arguments bench_command(const SuiteOptions& options, const char* flag);

// The benchmarks that the options choose. Throws BadInput where there are none.
std::vector<BenchmarkInfo> chosen_benchmarks(const SuiteOptions& options);

}  // namespace ktoll
