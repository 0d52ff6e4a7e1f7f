#pragma once

#include "records/host.h"

namespace ktoll {

// The boot's mitigations, from the host's sysfs lines, knobs, CPU flags and hypervisor.
Mitigations conclude_mitigations(const Host& host);

}  // namespace ktoll
