#pragma once

#include <vector>

#include "records/error.h"
#include "records/run.h"

namespace ktoll {

// For runs that could not be written: a disk can fill while we measure, and a boot is too dear to
// lose. Stores them in the temporary folder, and throws the error with their paths added.
[[noreturn]] void rescue_runs(const std::vector<Run>& runs, const Error& error);

}  // namespace ktoll
