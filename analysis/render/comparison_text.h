#pragma once

#include <string>
#include <vector>

#include "records/comparison.h"

namespace ktoll {

// What changed, the finding, a table for each side, and the warnings.
std::string comparison_text(const Comparison& comparison);

// The table of one side's rows, with the counters that moved under each time.
std::string rows_text(const std::vector<Row>& rows, const std::string& baseline_label,
                      const std::string& side_label);
// Its two parts, for several tables under one legend.
std::string rows_table_text(const std::vector<Row>& rows, const std::string& baseline_label,
                            const std::string& side_label);
std::string rows_legend_text(const std::vector<Row>& rows);

// Which side is which, and what differs between them.
std::string sides_text(const SideSummary& baseline, const SideSummary& side, bool emulated,
                       const std::string& sample = "run");

// Two or three plain sentences that name both sides and both directions.
std::string finding_sentences(const Comparison& comparison, const SideSummary& side);

// "+30% (+25% to +36%)", or the difference where there is no ratio.
std::string change_text(const Row& row);
// The part in brackets; empty where there is no interval.
std::string interval_text(const Row& row);

// Each names the sides that it is about, where those are not all.
Warnings warnings_by_side(const Comparison& comparison);

}  // namespace ktoll
