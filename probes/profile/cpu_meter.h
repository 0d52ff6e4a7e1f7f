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

 private:
  std::unique_ptr<ProcessTree> tree_;
};

}  // namespace ktoll
