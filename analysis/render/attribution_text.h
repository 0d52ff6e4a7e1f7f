#pragma once

#include <string>
#include <vector>

#include "records/comparison.h"

namespace ktoll {

// Each mitigation's share of each benchmark whose total cost is resolved. Empty for no attribution.
std::string attribution_text(const std::vector<Attribution>& attributions, bool emulated);

}  // namespace ktoll
