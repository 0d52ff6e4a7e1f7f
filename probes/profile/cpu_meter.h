#pragma once

#include <sys/types.h>

#include <memory>

namespace ktoll {

class ProcessTree;

// The CPU time of a process and its descendants, with the threads and children that come and go.
// It attaches nothing to them, so it is fit for timed trials.
class CpuMeter {
 public:
  // Throws BadInput where there is no such process.
  explicit CpuMeter(pid_t pid);
  ~CpuMeter();

  // Used since construction: the scheduler's nanoseconds, which lag by up to a tick for a thread
  // that is running. The kernel shows what reaped children used only to 10 ms.
  [[nodiscard]] double seconds();
  // The part of the last reading that is known only so coarsely.
  [[nodiscard]] double reaped_seconds() const;

 private:
  std::unique_ptr<ProcessTree> tree_;
  double reaped_at_start_;
};

}  // namespace ktoll
