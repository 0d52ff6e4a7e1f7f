#pragma once

#include <map>
#include <string>
#include <string_view>

#include "analysis/import/json_row.h"
#include "records/observation.h"

namespace ktoll {

// "ALL STATS", "BEST RUN RESULTS", "RUN #2 RESULTS" and the like.
bool is_memtier_title(std::string_view text);

// By title, then by row; a row's numbers are by column.
using MemtierTables = std::map<std::string, std::map<std::string, JsonRow>>;

Observation memtier_from_json(const std::map<std::string, double>& configuration,
                              const MemtierTables& tables);

}  // namespace ktoll
