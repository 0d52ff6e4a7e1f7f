#pragma once

#include <vector>

#include "analysis/compare/compare.h"

namespace ktoll {

// Whether two runs could come from one machine. An anonymous run is judged by its CPU alone.
bool same_host(const Run& a, const Run& b);

// Whether `a`'s state should cost less than `b`'s.
bool less_mitigated(const Run& a, const Run& b);

// The newest run's host, one side for each of its mitigation states, the least mitigated first.
// `stored` is oldest first and ends with the newest run. Of a state that was measured on several
// kernels, the runs on the newest run's kernel are taken, or else the latest.
std::vector<Side> sides_by_state(const std::vector<Run>& stored);

// `wanted`, or with a number after it where the stored runs of that label are of another
// configuration, so that a label always names one side.
std::string free_label(const std::string& wanted, const Run& run, const std::vector<Run>& stored);

}  // namespace ktoll
