#pragma once

#include <cstdint>
#include <functional>

#include "records/benchmark.h"

namespace ktoll {

// The least positive multiple of `period` that is not below `operations`.
std::int64_t whole_periods(double operations, std::int64_t period);

// The iterations that take `target_ns`, and a rough time for one, found in about that time.
// `time_ns` performs so many operations and says how long they took.
Round calibrate(const std::function<double(std::int64_t)>& time_ns, double target_ns,
                std::int64_t period);

}  // namespace ktoll
