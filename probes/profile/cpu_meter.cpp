#include "probes/profile/cpu_meter.h"

#include "probes/profile/process_tree.h"

namespace ktoll {

CpuMeter::CpuMeter(pid_t pid) : tree_(std::make_unique<ProcessTree>(ProfileTarget{.pid = pid})) {}

CpuMeter::~CpuMeter() = default;

double CpuMeter::seconds() {
  tree_->scan();
  return tree_->used()[Usage::cpu];
}

}  // namespace ktoll
