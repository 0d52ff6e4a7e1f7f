#pragma once

#include <cstddef>
#include <string>

#include "probes/os/descriptor.h"

// Files without a name, which go with the process however it ends. Both throw HostCannot.
namespace ktoll {

// All holes, in tmpfs: the same file system on every host, and no writeback to disturb the timing.
Descriptor memory_file(std::size_t bytes);

// Written and synced.
Descriptor disk_file(const std::string& folder, std::size_t bytes);

}  // namespace ktoll
