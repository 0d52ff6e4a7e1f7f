#pragma once

#include <string>
#include <vector>

#include "records/host.h"

namespace ktoll {

inline constexpr const char* baseline_label = "baseline";
inline constexpr const char* all_off_label = "all-off";

struct Candidate {
  std::string label;
  std::string args;
  std::string note;
};

// The boots that separate what the host has on, in the order in which to measure them.
std::vector<Candidate> candidate_boots(const Host& host);

// An Intel CPU on which the kernel uses retpolines where the first fixes of 2018 used IBRS.
bool could_use_ibrs(const Host& host);

}  // namespace ktoll
