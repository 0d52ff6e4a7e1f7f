#pragma once

#include <vector>

#include "records/comparison.h"

namespace ktoll {

// Each mitigation's share of what all of them add to each benchmark, and the remainder that no
// single one explains. It needs a side with the most on, one with the least, and one or more in
// between, in any order; without them the result is empty. A side that differs in anything else
// (PCID, kernel, setting, a mitigation turned on) is left out.
std::vector<Attribution> attribute(const Comparison& comparison);

}  // namespace ktoll
