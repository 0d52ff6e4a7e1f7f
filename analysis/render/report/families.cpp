#include "analysis/render/report/families.h"

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/render/figures.h"
#include "analysis/render/report/sections.h"
#include "records/text.h"

namespace ktoll {
namespace {

constexpr std::size_t most_lines_unfolded = 14;

struct Family {
  std::string name;
  std::vector<IntervalLine> lines;
};

std::string tally(const Family& family) {
  std::map<std::string, int> words;
  for (const IntervalLine& line : family.lines) ++words[line.word];
  std::vector<std::string> parts;
  for (const char* word : {"worse", "better", "unresolved", "no verdict"}) {
    if (words.contains(word)) parts.push_back(fmt::format("{} {}", words[word], word));
  }
  return parts.empty() ? count_of(static_cast<long>(family.lines.size()), "benchmark")
                       : join(parts, ", ");
}

void describe_operations(std::vector<IntervalLine>& lines, const Experiment& experiment) {
  if (!experiment.has_runs()) return;
  std::map<std::string_view, std::string_view> operations;
  for (const BenchmarkInfo& info : experiment.sides[0].runs[0]->head.catalogue)
    operations[info.name] = info.operation;
  for (IntervalLine& line : lines) line.hint = operations[line.name];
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
  std::vector<Family> families;
  std::map<std::string, std::size_t> places;
  for (IntervalLine& line : lines) {
    const auto [place, is_new] = places.try_emplace(family_name(line), families.size());
    if (is_new) families.push_back({.name = place->first});
    families[place->second].lines.push_back(std::move(line));
  }
  std::stable_partition(families.begin(), families.end(),
                        [](const Family& family) { return is_control(family.name); });
  Html charts;
  const Html caveat = badge(caveat_of(experiment));
  for (const Family& family : families) {
    charts +=
        folded(html("<b>{}</b> <span>{}</span>{}", breakable(family.name), tally(family), caveat),
               interval_chart(family.lines, scale),
               family.lines.size() <= most_lines_unfolded || families.size() < 4);
  }
  return charts;
}

}  // namespace ktoll
