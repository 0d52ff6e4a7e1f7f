#include "analysis/findings/findings.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/compare/change.h"
#include "records/text.h"

namespace ktoll {
namespace {

constexpr const char* emulated_caveat = "emulated";
constexpr const char* toll_caveat = "simulated toll";

std::string measured_under(bool emulated, const std::optional<Setting>& setting) {
  return both_caveats(emulated ? emulated_caveat : "",
                      setting && setting->toll_ns ? toll_caveat : "");
}

double figure_in(const PackedRun& run, Sample values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return NAN;
  return run.head.fresh_processes ? figure_of_rounds(values) : median(values);
}

std::set<std::string_view> repeated_on_every_side(const std::vector<PackedSide>& sides) {
  std::map<std::string_view, std::size_t> sides_with_several;
  for (const PackedSide& side : sides) {
    std::map<std::string_view, int> runs;
    for (const SharedRun& run : side.runs) {
      if (run->head.pairing) continue;
      for (const RoundColumns& columns : run->benchmarks) {
        if (++runs[columns.name] == 2) ++sides_with_several[columns.name];
      }
    }
  }
  std::set<std::string_view> names;
  for (const auto& [name, count] : sides_with_several) {
    if (count == sides.size()) names.insert(name);
  }
  return names;
}

RoundColumns figure_alone(const PackedRun& run, const RoundColumns& columns) {
  RoundColumns one{.name = columns.name,
                   .indices = {columns.indices[0]},
                   .iterations = {columns.iterations[0]},
                   .real_ns = {figure_in(run, columns.real_ns)},
                   .cpu_ns = {figure_in(run, columns.cpu_ns)}};
  for (const auto& [counter, values] : columns.counters)
    one.counters[counter] = {figure_in(run, values)};
  return one;
}

}  // namespace

std::vector<Side> unpack_to_compare(const std::vector<PackedSide>& sides, bool with_counters) {
  const std::set<std::string_view> repeated = repeated_on_every_side(sides);
  std::vector<Side> unpacked;
  for (const PackedSide& side : sides) {
    Side& whole = unpacked.emplace_back(
        Side{.label = side.label, .observed = side.observed, .warnings = side.warnings});
    for (const SharedRun& run : side.runs) {
      PackedRun brief = *run;
      for (RoundColumns& columns : brief.benchmarks) {
        if (repeated.contains(columns.name)) columns = figure_alone(*run, columns);
      }
      whole.runs.push_back(unpack(brief, with_counters));
    }
  }
  return unpacked;
}

PackedSide pack(const Side& side) {
  PackedSide packed{.label = side.label, .observed = side.observed, .warnings = side.warnings};
  for (const Run& run : side.runs) packed.runs.push_back(pack(run));
  return packed;
}

Side unpack(const PackedSide& side, bool with_counters) {
  Side whole{.label = side.label, .observed = side.observed, .warnings = side.warnings};
  for (const SharedRun& run : side.runs) whole.runs.push_back(unpack(*run, with_counters));
  return whole;
}

std::string both_caveats(const std::string& first, const std::string& second) {
  std::string both = first;
  for (const std::string_view part : split(second, "; ")) {
    if (!contains(both, part)) both += (both.empty() ? "" : "; ") + std::string(part);
  }
  return both;
}

std::string caveat_of(const Run& run) { return measured_under(run.emulated, run.setting); }

std::string caveat_of(const Profile& profile) {
  return measured_under(profile.host && profile.host->hypervisor == "tcg", profile.setting);
}

std::string caveat_of(const Experiment& experiment) {
  const bool emulated = experiment.comparison && experiment.comparison->emulated;
  std::string caveat = measured_under(emulated, std::nullopt);
  for (const SideSummary& side : side_summaries(experiment)) {
    caveat = both_caveats(
        caveat,
        measured_under(side.emulated || has_warning(side.warnings, "emulated"), side.setting));
  }
  if (!experiment.study || !experiment.study->subject.stand_in_for) return caveat;
  return both_caveats(caveat, "stand-in for " + *experiment.study->subject.stand_in_for);
}

std::string caveat_of(const Explanation& explanation) {
  std::string caveat = measured_under(explanation.emulated, std::nullopt);
  if (std::count(explanation.changed.begin(), explanation.changed.end(), "toll") > 0) {
    caveat = both_caveats(caveat, toll_caveat);
  }
  if (explanation.costs == "estimated" || has_warning(explanation.warnings, "estimated")) {
    caveat = both_caveats(caveat, "estimated");
  }
  return both_caveats(caveat, explanation.costs == "bound" ? "only a bound" : "");
}

std::vector<SideSummary> side_summaries(const Experiment& experiment) {
  std::vector<SideSummary> summaries;
  if (experiment.comparison) {
    summaries = experiment.comparison->sides;
    summaries.insert(summaries.begin(), experiment.comparison->baseline);
    return summaries;
  }
  for (const PackedSide& side : experiment.sides) {
    SideSummary& summary =
        summaries.emplace_back(SideSummary{.label = side.label,
                                           .runs = static_cast<int>(side.runs.size()),
                                           .warnings = side.warnings});
    for (const SharedRun& run : side.runs) {
      summary.emulated = summary.emulated || run->head.emulated;
      for (const Warning& warning : run->head.warnings) warn_once(summary.warnings, warning);
    }
    if (summary.emulated) warn_once(summary.warnings, emulated_warning());
    if (side.runs.empty() || !side.runs[0]->head.fresh_processes) continue;
    summary.host = side.runs[0]->head.host;
    summary.setting = side.runs[0]->head.setting;
  }
  return summaries;
}

std::vector<Cost> costs_of(const PackedSide& side) {
  std::vector<Cost> costs;
  std::map<std::string_view, std::size_t> places;
  std::vector<Sample> figures;
  for (const SharedRun& run : side.runs) {
    for (const RoundColumns& columns : run->benchmarks) {
      const auto [place, is_new] = places.try_emplace(columns.name, costs.size());
      if (is_new) costs.push_back({.name = columns.name});
      figures.resize(costs.size());
      figures[place->second].push_back(figure_in(*run, columns.real_ns));
      Cost& cost = costs[place->second];
      cost.rounds.insert(cost.rounds.end(), columns.real_ns.begin(), columns.real_ns.end());
      for (const auto& [counter, values] : columns.counters) {
        cost.counters.try_emplace(counter, figure_in(*run, values));
      }
    }
  }
  for (std::size_t at = 0; at < costs.size(); ++at) costs[at].ns = mean(figures[at]);
  return costs;
}

ObservedFigures observed_figures(const std::vector<ObservedRun>& runs) {
  ObservedFigures figures;
  for (const ObservedRun& run : runs) {
    if (run.throughput_ops) figures[{run.name, "throughput_ops"}].push_back(*run.throughput_ops);
    if (run.failed_ops) figures[{run.name, "failed_ops"}].push_back(*run.failed_ops);
    for (const auto& [metric, value] : run.metrics) figures[{run.name, metric}].push_back(value);
    for (const auto& [operation, statistics] : run.latency_us) {
      const std::string name = operation == "all" ? run.name : run.name + "/" + operation;
      for (const auto& [statistic, value] : statistics) {
        figures[{name, "latency_" + statistic + "_us"}].push_back(value);
      }
    }
  }
  return figures;
}

}  // namespace ktoll
