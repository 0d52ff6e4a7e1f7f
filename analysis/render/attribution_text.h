#pragma once

#include <string>
#include <vector>

#include "records/comparison.h"

namespace ktoll {

// What a share and the remainder mean, unwrapped.
std::string shares_legend(const std::vector<Share>& shares);

// Each mitigation's share of each benchmark whose total cost is resolved. Empty for no attribution.
std::string attribution_text(const std::vector<Attribution>& attributions, bool emulated);

}  // namespace ktoll
