#pragma once

#include <sys/types.h>

#include <memory>

namespace ktoll {

// The CPU time of a process and its descendants, with the threads and children that come and go.
// It attaches nothing to them, so it is fit for timed trials.
class CpuMeter {
 public:
  // Throws BadInput where there is no such process.
  explicit CpuMeter(pid_t pid);
  ~CpuMeter();

  // Used since construction.
  [[nodiscard]] double seconds();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ktoll
