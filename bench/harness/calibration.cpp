#include "bench/harness/calibration.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ktoll {

std::int64_t whole_periods(double operations, std::int64_t period) {
  const double periods = std::ceil(operations / static_cast<double>(period));
  return static_cast<std::int64_t>(std::clamp(periods, 1.0, 1e12)) * period;
}

Round calibrate(const std::function<double(std::int64_t)>& time_ns, double target_ns,
                std::int64_t period) {
  const double long_enough_ns = target_ns / 8;
  // A cold start or a preemption makes a tiny batch look long, but not three in a row.
  constexpr int batches_needed = 3;
  std::int64_t operations = period;
  double fastest_ns = std::numeric_limits<double>::infinity();
  for (int long_batches = 0; long_batches < batches_needed;) {
    const double batch_ns = std::max(time_ns(operations), 1.0);
    fastest_ns = std::min(fastest_ns, batch_ns / static_cast<double>(operations));
    if (batch_ns >= long_enough_ns) {
      ++long_batches;
    } else {
      const double growth = std::min(1.3 * long_enough_ns / batch_ns, 16.0);
      operations = whole_periods(static_cast<double>(operations) * growth, period);
      long_batches = 0;
    }
  }
  return {.iterations = whole_periods(target_ns / fastest_ns, period), .real_ns = fastest_ns};
}

}  // namespace ktoll
