#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/counters/perf_event.h"

// Event names to codes, through libpfm4.
namespace ktoll {

// User and kernel mode both count, unless the name ends in :u or :k. Throws BadInput.
EventCode encode_event(const std::string& name);
// Nothing where libpfm4 does not know the name on this CPU.
std::optional<EventCode> find_event(const std::string& name);

// libpfm4's names for this CPU's core PMUs, such as bdw_ep. A guest may still be unable to open
// one.
std::vector<std::string> detected_pmus();

}  // namespace ktoll
