#pragma once

#include <cstdint>
#include <optional>
#include <string>

// Where tracefs is not mounted, root reads it through a mount that only a short-lived child sees.
namespace ktoll {

// A file below tracefs's events/, such as "sched/sched_switch/format".
std::optional<std::string> read_tracepoint_file(const std::string& path);

// For a name such as "raw_syscalls/sys_enter". Nothing where it is absent or we may not read it.
std::optional<std::uint64_t> tracepoint_id(const std::string& name);

}  // namespace ktoll
