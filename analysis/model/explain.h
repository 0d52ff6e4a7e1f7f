#pragma once

#include <optional>

#include "analysis/compare/compare.h"
#include "analysis/model/pricing.h"
#include "records/explanation.h"
#include "records/profile.h"

namespace ktoll {

// What going from the suite's runs on side `a` to those on side `b` costs the profiled workload.
// The profile may come from either side, as its recorded state shows. Throws BadInput where it has
// no CPU time, or where the runs price none of its events.
Explanation explain(const Profile& profile, const Side& a, const Side& b);

// The same from costs that may be estimated. `on_b` overrides the profile's recorded state.
Explanation explain(const Profile& profile, const Pricing& pricing,
                    std::optional<bool> on_b = std::nullopt);

// What can be said with no profile: the sides, and the cost of an entry.
Explanation explain(const Pricing& pricing);

}  // namespace ktoll
