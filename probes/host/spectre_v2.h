#pragma once

#include <string>

#include "records/host.h"

namespace ktoll {

// What the spectre_v2 line in sysfs says of ibrs, retpoline, ibpb and stibp, and where it names
// them, of rsb_fill, bhi and arm64's branch_hardening.
Mitigations parse_spectre_v2(const std::string& line, bool arm64);

}  // namespace ktoll
