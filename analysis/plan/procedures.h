#pragma once

#include <optional>
#include <string>
#include <vector>

#include "records/host.h"
#include "records/plan.h"

namespace ktoll {

// How to boot once with `args`, by the host's boot loader. `stale` are words on the running
// command line that must not be carried along.
Procedure boot_once(const Host& host, const std::string& args,
                    const std::vector<std::string>& stale);

// How to make the boot's changes through the host's knobs; nothing where one of them has no knob.
std::optional<Procedure> without_reboot(const Host& host, const PlannedBoot& boot);

}  // namespace ktoll
