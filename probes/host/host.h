#pragma once

#include <sys/types.h>

#include <string>

#include "records/host.h"

namespace ktoll {

// The host as the calling process finds it, with what that process has opted in to. Another `root`
// is a folder with a copy of proc/ and sys/; throws BadInput where it holds neither.
Host read_host(const std::string& root = "/");

// This host as another process finds it. Throws BadInput where there is no such process.
Host read_host_of(pid_t pid);

}  // namespace ktoll
