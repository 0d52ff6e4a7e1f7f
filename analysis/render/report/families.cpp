#include "analysis/render/report/families.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "analysis/render/figures.h"
#include "analysis/render/report/sections.h"
#include "records/text.h"

namespace ktoll {
namespace {

constexpr std::size_t most_lines_unfolded = 14;
constexpr std::size_t most_lines_in_all = 24;

struct Family {
  std::string name;
  std::vector<IntervalLine> lines;
};

bool is_resolved(const IntervalLine& line) { return line.word == "worse" || line.word == "better"; }

Sample resolved_ratios(const Family& family) {
  Sample ratios;
  for (const IntervalLine& line : family.lines) {
    if (is_resolved(line) && line.value) ratios.push_back(*line.value);
  }
  return ratios;
}

// The controls come first, and then the benchmarks that moved furthest. A load's tests stay put.
double precedence(const Family& family) {
  if (is_control(family.name)) return HUGE_VAL;
  double furthest = 0;
  for (const double ratio : resolved_ratios(family))
    furthest = std::max(furthest, std::abs(std::log(ratio)));
  return family.lines[0].metric.empty() ? furthest : 0;
}

std::string tally(const Family& family) {
  std::map<std::string, int> words;
  for (const IntervalLine& line : family.lines) ++words[line.word];
  std::vector<std::string> parts;
  for (const char* word : {"worse", "better", "unresolved"}) {
    if (words.contains(word)) parts.push_back(fmt::format("{} {}", words[word], word));
  }
  if (words.contains("no verdict"))
    parts.push_back(fmt::format("{} with no verdict", words["no verdict"]));
  if (parts.empty()) return count_of(static_cast<long>(family.lines.size()), "benchmark");
  const Sample ratios = resolved_ratios(family);
  const bool has_range = !ratios.empty() && family.lines.size() > most_lines_unfolded;
  return join(parts, ", ") + (has_range ? "; changes of " + span_text(ratios, ratio_text) : "");
}

void describe_operations(std::vector<IntervalLine>& lines, const Experiment& experiment) {
  if (!experiment.has_runs()) return;
  std::map<std::string_view, std::string_view> operations;
  for (const BenchmarkInfo& info : experiment.sides[0].runs[0]->head.catalogue)
    operations[info.name] = info.operation;
  for (IntervalLine& line : lines)
    (line.detail.empty() ? line.detail : line.hint) = operations[line.name];
}

// A load generator's figures go by test, and each is named by its metric.
std::string family_name(IntervalLine& line) {
  if (line.metric.empty()) return std::string(family_of(line.name));
  return std::exchange(line.name, line.metric);
}

}  // namespace

std::string counter_title(const std::string& counter) {
  static const std::map<std::string, const char*> titles{
      {"cycles", "cycles"},
      {"cycles_user", "user cycles"},
      {"instructions_kernel", "kernel instructions"},
      {"dtlb_misses", "dTLB walks"},
      {"tsc_cycles", "TSC cycles"}};
  return titles.contains(counter) ? titles.at(counter) : "";
}

Html family_charts(std::vector<IntervalLine> lines, const IntervalScale& scale,
                   const Experiment& experiment) {
  describe_operations(lines, experiment);
  const bool only_what_moved =
      lines.size() > most_lines_in_all && std::any_of(lines.begin(), lines.end(), is_resolved);
  std::vector<Family> families;
  std::map<std::string, std::size_t> places;
  for (IntervalLine& line : lines) {
    const auto [place, is_new] = places.try_emplace(family_name(line), families.size());
    if (is_new) families.push_back({.name = place->first});
    families[place->second].lines.push_back(std::move(line));
  }
  std::stable_sort(families.begin(), families.end(), [](const Family& left, const Family& right) {
    return precedence(left) > precedence(right);
  });
  Html charts;
  const Html caveat = badge(caveat_of(experiment));
  for (const Family& family : families) {
    const bool is_short = family.lines.size() <= most_lines_unfolded || families.size() < 4;
    const bool matters = !only_what_moved || is_control(family.name) ||
                         std::any_of(family.lines.begin(), family.lines.end(), is_resolved);
    charts +=
        folded(html("<b>{}</b> <span>{}</span>{}", breakable(family.name), tally(family), caveat),
               interval_chart(family.lines, scale), is_short && matters);
  }
  return charts;
}

}  // namespace ktoll
