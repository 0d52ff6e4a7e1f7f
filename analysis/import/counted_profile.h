#pragma once

#include "records/profile.h"

namespace ktoll {

// Adds up another tool's calls by class, and names what its counts lack and the command that has
// it.
Profile completed(Profile profile);

}  // namespace ktoll
