#pragma once

#include <map>
#include <optional>
#include <string>

#include "records/host.h"
#include "records/setting.h"
#include "records/warning.h"

namespace ktoll {

// What a workload asked of the kernel.
struct Profile {
  std::string format = "ktoll";  // or the tool that counted
  std::string target;
  std::optional<double> seconds;  // wall time
  std::optional<double> cpu_seconds;
  std::optional<double> operations;
  // Totals over the profile: syscalls, context_switches, page_faults, …
  std::map<std::string, double> counts;
  std::optional<Host> host;
  std::optional<Setting> setting;  // the target's own speculation state and toll
  Warnings warnings;
};
KTOLL_JSON(Profile);

}  // namespace ktoll
