#include "records/json_fields.h"
#include "records/observation.h"

namespace ktoll {

KTOLL_JSON_FIELDS(ObservedRun, name, side, sitting, throughput_ops, operations, failed_ops, seconds,
                  latency_us, other_latency_us, metrics, throughput_resolution_ops,
                  latency_resolution_us, throttled)
KTOLL_JSON_FILE(Observation, "observation", 1, format, runs, warnings)

}  // namespace ktoll
