#include "records/capacity.h"
#include "records/json_fields.h"

namespace ktoll {

KTOLL_JSON_FIELDS(CapacityQuestion, cpu_increase, cores, utilization, nodes, spare, clients,
                  latency_us, cpu_time_us, smt)
KTOLL_JSON_FIELDS(CapacityPoint, utilization, latency_before, latency_after)
KTOLL_JSON_FILE(Capacity, "capacity", 1, question, utilization_after, saturated, saturates_from,
                latency_ratio, latency_p95_ratio, latency_p99_ratio, total_latency_ratio,
                latency_after_us, throughput_ratio, max_throughput_ratio, cores_needed,
                nodes_needed, curve, warnings)

}  // namespace ktoll
