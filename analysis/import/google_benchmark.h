#pragma once

#include <vector>

#include "analysis/import/json_row.h"
#include "records/run.h"

namespace ktoll {

// Each repetition becomes a round, of a run that says that they shared one process.
Run google_benchmark_run(const JsonRow& context, const std::vector<JsonRow>& rows);

}  // namespace ktoll
