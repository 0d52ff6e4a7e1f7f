#pragma once

#include "probes/host/system_tree.h"
#include "records/host.h"

namespace ktoll {

// Fills in the hypervisor, cloud, container and boot loader, from local files alone. Needs the
// host's CPU, kernel and sysfs lines.
void read_platform(const SystemTree& tree, Host& host);

}  // namespace ktoll
