#pragma once

#include <optional>

#include "probes/os/affinity.h"
#include "records/warning.h"

namespace ktoll {

// Watches how much others, a hypervisor included, use the CPUs that we measure on.
class OtherLoad {
 public:
  explicit OtherLoad(CpuList cpus);
  // `busy_host`, where their use since construction is enough to disturb timings.
  [[nodiscard]] std::optional<Warning> warning(const char* when) const;

 private:
  [[nodiscard]] double seconds_used_by_others() const;

  CpuList cpus_;
  double start_;
  double used_at_start_;
};

}  // namespace ktoll
