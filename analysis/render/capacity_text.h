#pragma once

#include <string>

#include "records/capacity.h"

namespace ktoll {

// Sentences that lead with the answer, then a table and the warnings.
std::string capacity_text(const Capacity& capacity);

}  // namespace ktoll
