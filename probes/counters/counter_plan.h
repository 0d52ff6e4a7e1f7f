#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "probes/counters/event_group.h"
#include "probes/counters/event_tables.h"
#include "probes/counters/perf_access.h"
#include "records/warning.h"

namespace ktoll {

struct CounterPlan {
  std::vector<CounterGroup> groups;  // each was tried here, and ran
  Warnings warnings;                 // at most one: what is missing, why, and how to get it
};

// `events` is a comma list of libpfm4 names and of the default table's keys, or empty for that
// whole table. Where kernel mode is hidden, keys end in _user. Throws BadInput for an unknown
// event.
CounterPlan plan_counters(const std::string& events);

// Runs a group briefly and gives its counts; nothing where it was refused or did not fit.
using GroupTrial = std::function<std::map<std::string, double>(const CounterGroup&)>;

// The same, for a host that the arguments describe.
CounterPlan plan_counters(const std::string& events, const EventTable& table,
                          const PerfAccess& access, const GroupTrial& trial);

}  // namespace ktoll
