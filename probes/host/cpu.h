#pragma once

#include <string_view>

#include "records/host.h"

namespace ktoll {

// Describes the first CPU of /proc/cpuinfo, and counts them all.
Cpu parse_cpuinfo(std::string_view text);

}  // namespace ktoll
