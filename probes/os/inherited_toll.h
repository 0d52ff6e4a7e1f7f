#pragma once

#include "records/setting.h"

// A seccomp filter cannot be read back, so a toll is announced to those who inherit it.
namespace ktoll {

// The toll that this process is under; the other fields stay empty.
Setting inherited_toll();
// The same for another process that has a filter, from its /proc/PID/environ.
Setting toll_in_environment(std::string_view environment);
// For the programs that this process starts.
void announce_toll(double asked_ns, double reached_ns);

}  // namespace ktoll
