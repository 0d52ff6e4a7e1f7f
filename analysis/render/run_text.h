#pragma once

#include <string>

#include "records/run.h"

namespace ktoll {

// The host in brief, each benchmark's cost, and what was skipped.
std::string run_text(const Run& run);

}  // namespace ktoll
