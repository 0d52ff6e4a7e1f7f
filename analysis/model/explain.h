#pragma once

#include "analysis/compare/compare.h"
#include "records/explanation.h"
#include "records/profile.h"

namespace ktoll {

// What going from the suite's runs on side `a` to those on side `b` costs the profiled workload.
// The profile may come from either side, as its recorded state shows. Throws BadInput where it has
// no CPU time, or where the runs price none of its events.
Explanation explain(const Profile& profile, const Side& a, const Side& b);

}  // namespace ktoll
