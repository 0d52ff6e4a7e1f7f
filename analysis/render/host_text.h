#pragma once

#include <string>

#include "records/host.h"

namespace ktoll {

// The mitigations with their evidence, then the machine, then the advice.
std::string host_text(const Host& host);

}  // namespace ktoll
