#pragma once

#include <vector>

// Each needs at least one value.
namespace ktoll {

using Sample = std::vector<double>;

double mean(const Sample& values);
// Divides by n - 1; 0 for one value.
double standard_deviation(const Sample& values);
// Interpolates between neighbours, as R and NumPy do by default.
double quantile(Sample values, double probability);
double median(const Sample& values);
Sample logarithms(Sample values);

}  // namespace ktoll
