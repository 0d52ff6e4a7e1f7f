#pragma once

#include "records/capacity.h"

namespace ktoll {

// What more CPU time for each request does to latency, throughput and sizing. Throws BadInput for
// a question that describes no steady system, such as an open load at 100%.
Capacity plan_capacity(const CapacityQuestion& question);

}  // namespace ktoll
