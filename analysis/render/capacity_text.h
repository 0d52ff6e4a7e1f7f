#pragma once

#include <string>

#include "records/capacity.h"

namespace ktoll {

// The answer in a sentence or two, unwrapped.
std::string capacity_headline(const Capacity& capacity);

// Sentences that lead with the answer, then a table and the warnings.
std::string capacity_text(const Capacity& capacity);

}  // namespace ktoll
