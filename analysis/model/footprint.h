#pragma once

#include <optional>

#include "analysis/model/terms.h"

// Where a workload stands on the axes of the tlb and branch sweeps.
namespace ktoll {

// Distinct pages that it uses between two entries and has used before. Absent without entries.
std::optional<Uncertain> pages_between_entries(const Evidence& evidence);

// The same between two changes of address space.
std::optional<Uncertain> pages_between_switches(const Evidence& evidence);

// The distinct code that it runs between two of `events`, in branch/burst's functions.
std::optional<Uncertain> functions_between(const Evidence& evidence, double events);
// Those of its `functions` that hold half of its user time.
Uncertain hottest_functions(const Uncertain& functions, const Profile& profile);
// What competes for the predictor: the hot ones of its `functions`, and its neighbours'.
Uncertain competing_functions(const Uncertain& functions, const Profile& profile);

// The part of its time that is not spent waiting for its own instructions to arrive.
Uncertain unstalled_part(const Evidence& evidence);

}  // namespace ktoll
