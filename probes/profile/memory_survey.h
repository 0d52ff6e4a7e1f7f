#pragma once

#include <map>

#include "probes/profile/process_tree.h"

namespace ktoll {

// Reads the smaps of the busiest processes while they live, and as seldom as it can: the kernel
// walks a process's page tables for it, and holds up its mmap calls meanwhile.
class MemorySurvey {
 public:
  // A process with more than `largest_bytes` resident is never walked.
  explicit MemorySurvey(double largest_bytes) : largest_bytes_(largest_bytes) {}

  void scan(const ProcessTree& tree);
  void add_to(Profile& profile) const;

 private:
  struct Reading {
    MemoryFootprint memory;
    double resident_bytes = 0;  // by stat, when it was read
    double cpu_seconds = 0;
  };

  void look_for_generated_code(pid_t pid);

  double largest_bytes_;
  std::map<pid_t, Reading> readings_;
  double most_resident_bytes_ = 0;
  double next_walk_ = 0;
  bool passed_over_ = false;
  std::optional<bool> generates_code_;
  double next_look_ = 0;
};

}  // namespace ktoll
