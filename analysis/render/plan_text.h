#pragma once

#include <string>
#include <vector>

#include "records/host.h"
#include "records/plan.h"

namespace ktoll {

// The boots as a table, then how to boot the next one, how to get back, and what is exposed.
std::string plan_text(const Plan& plan);
// The same for arguments that the user gave: what each list changes, and what it does not.
std::string review_text(const Plan& plan);

// The few lines with which a run ends: the arguments to try next on this kernel.
std::string next_boot_text(const Host& host);

}  // namespace ktoll
