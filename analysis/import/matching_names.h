#pragma once

#include <vector>

#include "analysis/compare/compare.h"

namespace ktoll {

// One tool says more about its load in one output than in another: "GET" from redis-benchmark -q,
// "GET/clients=50" from its full report. Where a name can only mean one longer name, this gives it
// that name and warns.
void match_shorter_names(std::vector<Side>& sides);

}  // namespace ktoll
