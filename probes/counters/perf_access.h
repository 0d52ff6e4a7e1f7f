#pragma once

#include <optional>
#include <string>

namespace ktoll {

enum class CountedModes { none, user, all };

// What this process may count of itself.
struct PerfAccess {
  CountedModes modes = CountedModes::none;
  bool has_pmu = false;
  bool has_tracepoints = false;
  bool is_root = false;
  std::optional<int> paranoid;  // kernel.perf_event_paranoid; absent without perf events
};

// Found by opening events, since neither CPUID nor the sysctl tells the whole story.
PerfAccess probe_perf_access();

// Each is a sentence or two with the cause and the remedy, or empty where nothing is in the way.
std::string pmu_obstacle(const PerfAccess& access);
std::string permission_obstacle(const PerfAccess& access);
std::string tracepoint_obstacle(const PerfAccess& access);

}  // namespace ktoll
