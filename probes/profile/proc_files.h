#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records/profile.h"

// The formats of /proc that a profile needs.
namespace ktoll {

// /proc/PID/stat, with times in seconds.
struct ProcessStat {
  std::string name;
  bool zombie = false;
  bool kernel_thread = false;
  pid_t parent = 0;
  int threads = 0;
  double started = 0;  // since the boot
  double resident_bytes = 0;
  double minor_faults = 0, major_faults = 0, user = 0, kernel = 0;
  // The same of the children that it has waited for.
  double reaped_minor_faults = 0, reaped_major_faults = 0, reaped_user = 0, reaped_kernel = 0;
};
std::optional<ProcessStat> parse_process_stat(std::string_view text);

// What follows "KEY:" at the start of a line, as in status and io.
std::optional<std::string_view> field_of(std::string_view text, std::string_view key);
// The same as a number, in bytes where the file says kB.
std::optional<double> number_of(std::string_view text, std::string_view key);

Speculation parse_speculation(std::string_view status);
MemoryFootprint parse_smaps(std::string_view text);
// From maps: the size of the executable mappings that no file is behind.
double generated_code_bytes(std::string_view maps);

// One CPU's totals since the boot, with times in ticks.
struct CpuLoad {
  double busy = 0, idle = 0, stolen = 0;
  std::optional<double> interrupts, tlb_shootdowns;
};
using CpuLoads = std::map<int, CpuLoad>;  // the online CPUs
CpuLoads parse_cpu_loads(std::string_view stat, std::string_view interrupts);
CpuLoads read_cpu_loads();

std::string proc_path(pid_t pid, std::string_view file);
// Empty where the process has gone or the file is not ours to read.
std::string read_proc(pid_t pid, std::string_view file);
// The numbered entries of /proc or of a task folder. A reused number has a new inode.
std::map<pid_t, ino_t> numbered_entries(const std::string& folder);

}  // namespace ktoll
