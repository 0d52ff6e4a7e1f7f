#pragma once

#include "analysis/findings/findings.h"
#include "analysis/render/report/interval_chart.h"

namespace ktoll {

// A chart for each family, all on one scale, the controls first. A long one starts folded.
Html family_charts(std::vector<IntervalLine> lines, const IntervalScale& scale,
                   const Experiment& experiment);

}  // namespace ktoll
