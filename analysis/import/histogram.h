#pragma once

#include <map>

#include "records/observation.h"

namespace ktoll {

// Latencies counted by value, in memory that does not grow with their number.
class LatencyHistogram {
 public:
  // `step_us` is the width of the bucket that the value stands for.
  void add(double value_us, double step_us, double count = 1);
  [[nodiscard]] double count() const { return count_; }
  // The mean and the percentiles (nearest rank), for the operation "all".
  void put_in(ObservedRun& run) const;

 private:
  struct Bucket {
    double step_us = 0;
    double count = 0;
  };

  std::map<double, Bucket> buckets_;
  double count_ = 0;
};

}  // namespace ktoll
