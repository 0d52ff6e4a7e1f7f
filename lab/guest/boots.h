#pragma once

#include <string>
#include <vector>

#include "analysis/compare/compare.h"
#include "lab/guest/guest.h"
#include "lab/progress.h"
#include "lab/rounds/suite.h"
#include "records/guest_outputs.h"

// Experiments that boot one guest with each of several argument lists in turn.
namespace ktoll {

struct BootSchedule {
  std::vector<std::string> arguments;  // a kernel command line for each side
  int repeat = 3;
  // Each side gets a folder in this one, and each boot is kept as soon as it ends.
  std::string folder;
};

// What a guest must run for measure_boots.
Arguments suite_command(SuiteOptions options);

// One side for each argument list, with a run for each of its boots, which records `command`.
std::vector<Side> measure_boots(const Guest& guest, const BootSchedule& schedule,
                                const std::string& command, const Progress& progress);

// For a guest that runs the user's command.
GuestOutputs collect_boots(const Guest& guest, const BootSchedule& schedule,
                           const Progress& progress);

}  // namespace ktoll
