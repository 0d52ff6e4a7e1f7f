#pragma once

#include <cstddef>
#include <vector>

#include "analysis/stats/summary.h"

namespace ktoll {

inline constexpr double significance_level = 0.05;

// A value whose error follows Student's t.
struct Estimate {
  double value = 0;
  double standard_error = 0;
  double degrees = 1;
  // An error of at most this size that repeating does not average away, such as rounding.
  double resolution = 0;

  // Of the interval that misses the truth with chance `alpha`.
  [[nodiscard]] double half_width(double alpha = significance_level) const;
  // Two-sided, against a true value of 0.
  [[nodiscard]] double p() const;
};

// Needs two values.
Estimate mean_estimate(const Sample& values);

// Of independent estimates, with Welch's degrees of freedom.
Estimate welch_difference(const Estimate& a, const Estimate& b);

// The positions of the values left once the highest and the lowest fifth are dropped.
std::vector<std::size_t> untrimmed_positions(const Sample& values);
// The mean of those, with Tukey and McLaughlin's standard error. Needs two values.
Estimate trimmed_mean_estimate(const Sample& values);

// Benjamini and Hochberg's adjustment, in the order given.
Sample adjust_for_false_discoveries(const Sample& p_values);

}  // namespace ktoll
