#pragma once

#include "records/profile.h"

namespace ktoll {

// Names what another tool's counts lack, and the command that has it all.
Profile with_gaps_named(Profile profile);

}  // namespace ktoll
