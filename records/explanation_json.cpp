#include "records/explanation.h"
#include "records/json_fields.h"

namespace ktoll {

KTOLL_JSON_FIELDS(CpuIncrease, estimate, low, high)
KTOLL_JSON_FIELDS(Term, name, share, low, high, events_per_cpu_second, cost_ns, priced_from)
KTOLL_JSON_FIELDS(WorkloadPlace, syscalls_per_cpu_second, entries_per_cpu_second,
                  process_switches_per_cpu_second, pages, functions, transport)
KTOLL_JSON_FIELDS(Remedy, name, advice, saving)
KTOLL_JSON_FIELDS(ObservedLoss, name, metric, assumption, a, b, cpu_increase, cpu_increase_low,
                  cpu_increase_high, explained, unexplained, finding, entries_needed_per_second)
KTOLL_JSON_FILE(Explanation, "explanation", 1, a, b, changed, target, profile_side, costs, emulated,
                cpu_increase, terms, missing_terms, missing_because, events_times_cost, workload,
                remedies, entry_cost_ns, rehearsal_toll_ns, observed, other_causes, capacity,
                warnings)

}  // namespace ktoll
