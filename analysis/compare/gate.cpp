#include "analysis/compare/gate.h"

#include <cmath>

#include "records/error.h"

namespace ktoll {

std::vector<Row> rows_over_limit(const Comparison& comparison, double limit) {
  std::vector<Row> failing;
  bool tested_any = false;
  for (const Row& row : comparison.rows) {
    if (row.control || row.counter || row.basis == Basis::none) continue;
    tested_any = true;
    if (row.verdict == Verdict::worse && std::abs(row.delta) > limit * std::abs(row.a)) {
      failing.push_back(row);
    }
  }
  if (!tested_any) {
    throw BadInput(
        "--fail-over has nothing to test: no row but controls and counters can have a verdict; "
        "collect three separate runs of each side");
  }
  return failing;
}

}  // namespace ktoll
