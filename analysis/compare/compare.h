#pragma once

#include <string>
#include <vector>

#include "records/comparison.h"
#include "records/observation.h"
#include "records/run.h"

namespace ktoll {

// All that was measured of one configuration.
struct Side {
  std::string label;
  std::vector<Run> runs;
  std::vector<ObservedRun> observed;
  // The i-th observed run of a name was taken back to back with the baseline's i-th.
  bool observed_in_pairs = false;
  Warnings warnings;
};

// Each later side against the first. Throws BadInput where a side mixes configurations, or has
// nothing in common with the baseline.
Comparison compare(const std::vector<Side>& sides);

}  // namespace ktoll
