#include <algorithm>
#include <map>

#include "analysis/render/attribution_text.h"
#include "analysis/render/figures.h"
#include "analysis/render/report/interval_chart.h"
#include "analysis/render/report/sections.h"

namespace ktoll {
namespace {

// Bars from a common origin, since a stack could show neither a negative share nor an interval.
std::vector<IntervalLine> lines_of(const Attribution& attribution) {
  std::vector<IntervalLine> lines;
  for (const Share& share : attribution.shares) {
    if (!share.share) continue;
    IntervalLine& line = lines.emplace_back(IntervalLine{.name = share.mitigation,
                                                         .detail = duration_text(share.cost_ns),
                                                         .figure = percent(*share.share),
                                                         .tone = "unresolved",
                                                         .value = share.share,
                                                         .as_bar = true});
    if (!share.share_low || !share.share_high) continue;
    line.low = share.share_low;
    line.high = share.share_high;
    line.under_figure = percent(*line.low) + " to " + percent(*line.high);
    if (*line.low > 0 || *line.high < 0) line.tone = "plain";
  }
  return lines;
}

bool is_landmark(const std::string& name) {
  return name == "syscall/getpid" || name == "switch/pipe/peer=process" || name == "fault/anon";
}

}  // namespace

Html shares_section(const Experiment& experiment) {
  if (!experiment.comparison || experiment.comparison->attribution.empty()) return {};
  Html first;
  Html others;
  const std::string caveat = caveat_of(experiment);
  for (const Attribution& attribution : experiment.comparison->attribution) {
    const std::vector<IntervalLine> lines = lines_of(attribution);
    Sample values = values_and_bounds(lines);
    for (double& value : values) value = std::clamp(value, -1.0, 2.0);
    for (const IntervalLine& line : lines) values.push_back(*line.value);
    values.push_back(1);
    (is_landmark(attribution.name) ? first : others) += folded(
        html("<b>{}</b> <span>all together add {}</span>{}", breakable(attribution.name),
             duration_text(attribution.total_ns), badge(caveat)),
        interval_chart(lines, {.axis = linear_axis(values, short_percent), .origin = 0}), true);
  }
  const Html note = html(R"(<p class="note">{}</p>)",
                         first.empty() && others.empty()
                             ? "No benchmark's total is resolved, so there is nothing to share out."
                             : shares_legend(experiment.comparison->attribution[0].shares) +
                                   " A hollow bar may be nothing.");
  return section("Each mitigation's share",
                 note + first + folded(html("The other benchmarks"), others, first.empty()));
}

}  // namespace ktoll
