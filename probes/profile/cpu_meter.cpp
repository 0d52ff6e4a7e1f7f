#include "probes/profile/cpu_meter.h"

#include "probes/profile/process_tree.h"

namespace ktoll {

CpuMeter::CpuMeter(pid_t pid)
    : tree_(std::make_unique<ProcessTree>(ProfileTarget{.pid = pid})),
      reaped_at_start_(tree_->reaped_cpu_seconds()) {}

CpuMeter::~CpuMeter() = default;

double CpuMeter::seconds() {
  tree_->scan();
  return tree_->used()[Usage::cpu];
}

double CpuMeter::reaped_seconds() const { return tree_->reaped_cpu_seconds() - reaped_at_start_; }

}  // namespace ktoll
