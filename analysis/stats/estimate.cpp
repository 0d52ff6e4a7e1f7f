#include "analysis/stats/estimate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/stats/distributions.h"

namespace ktoll {
namespace {

std::vector<std::size_t> ascending_positions(const Sample& values) {
  std::vector<std::size_t> positions(values.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::stable_sort(positions.begin(), positions.end(), [&](std::size_t left, std::size_t right) {
    return values[left] < values[right];
  });
  return positions;
}

}  // namespace

double Estimate::half_width(double alpha) const {
  return (student_t_quantile(degrees, 1 - (alpha / 2)) * standard_error) + resolution;
}

double Estimate::p() const {
  // The margin keeps a difference of exactly one step from passing on a rounding error.
  const double beyond_resolution = std::abs(value) - (resolution * (1 + 1e-9));
  if (!(beyond_resolution > 0)) return 1;
  return standard_error > 0 ? student_t_two_sided_p(degrees, beyond_resolution / standard_error)
                            : 0;
}

Estimate mean_estimate(const Sample& values) {
  const auto count = static_cast<double>(values.size());
  return {.value = mean(values),
          .standard_error = standard_deviation(values) / std::sqrt(count),
          .degrees = count - 1};
}

Estimate welch_difference(const Estimate& a, const Estimate& b) {
  const double error = std::hypot(a.standard_error, b.standard_error);
  const double share_of_a = std::pow(a.standard_error / error, 2);
  const double degrees =
      1 / ((std::pow(share_of_a, 2) / a.degrees) + (std::pow(1 - share_of_a, 2) / b.degrees));
  return {.value = b.value - a.value,
          .standard_error = error,
          .degrees = std::isfinite(degrees) ? degrees : a.degrees + b.degrees};
}

std::vector<std::size_t> untrimmed_positions(const Sample& values) {
  const auto positions = ascending_positions(values);
  // Below eight values the trimmed test has too few degrees of freedom to hold its level.
  const auto dropped = static_cast<std::ptrdiff_t>(values.size() < 8 ? 0 : values.size() / 5);
  return {positions.begin() + dropped, positions.end() - dropped};
}

Estimate trimmed_mean_estimate(const Sample& values) {
  Sample kept;
  for (const std::size_t position : untrimmed_positions(values)) kept.push_back(values[position]);
  Sample winsorised = values;
  for (double& value : winsorised) value = std::clamp(value, kept.front(), kept.back());
  const auto all = static_cast<double>(values.size());
  const auto left = static_cast<double>(kept.size());
  return {
      .value = mean(kept),
      .standard_error = standard_deviation(winsorised) * std::sqrt((all - 1) / (left * (left - 1))),
      .degrees = left - 1};
}

Sample adjust_for_false_discoveries(const Sample& p_values) {
  const auto positions = ascending_positions(p_values);
  Sample adjusted(p_values.size());
  double least = 1;
  for (std::size_t rank = p_values.size(); rank > 0; --rank) {
    const std::size_t position = positions[rank - 1];
    least = std::min(least, p_values[position] * static_cast<double>(p_values.size()) /
                                static_cast<double>(rank));
    adjusted[position] = least;
  }
  return adjusted;
}

}  // namespace ktoll
