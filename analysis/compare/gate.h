#pragma once

#include <vector>

#include "records/comparison.h"

namespace ktoll {

// The rows, other than controls and counters, that are worse by more than the fraction.
// Throws BadInput where no such row could have had a verdict: a gate must be able to fail.
std::vector<Row> rows_over_limit(const Comparison& comparison, double limit);

}  // namespace ktoll
