#include "analysis/render/findings_prose.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "analysis/findings/fleet.h"
#include "analysis/render/capacity_text.h"
#include "analysis/render/comparison_text.h"
#include "analysis/render/explanation_text.h"
#include "analysis/render/figures.h"
#include "analysis/render/findings_grids.h"
#include "records/text.h"

namespace ktoll {
namespace {

using Words = std::pair<const char*, const char*>;

constexpr std::array<Words, 5> caveat_meanings{{
    {"emulated",
     "Emulated: the mitigation states are real, and the timings say nothing about hardware."},
    {"simulated toll",
     "Simulated toll: a filter burns time at each system call. It is no mitigation, and flushes "
     "nothing."},
    {"estimated", "Estimated: one side comes from published cycle counts, and was not measured."},
    {"only a bound",
     "Only a bound: it comes from the workload's time in the kernel, not from its events."},
    {"stand-in", "The server that was measured is a {}; the real one may differ."},
}};

// A reader who stops after the opening must have met these.
constexpr std::array<Words, 6> gravest_warnings{{
    {"same_state", "Both sides have the same mitigations in effect, so no difference is theirs."},
    {"different_cpu", "The sides ran on different CPUs or microcode, which the figures include."},
    {"different_kernel", "The sides ran different kernels, which the figures include."},
    {"failed_operations", "Some operations failed, which can pass for speed."},
    {"control_moved", "The controls moved too, so changes of their size may be drift."},
    {"busy_host", "The host was busy while it was measured."},
}};

long hosts_in(const Findings& findings) {
  return std::count_if(findings.experiments.begin(), findings.experiments.end(),
                       [](const Experiment& each) { return each.in_fleet; });
}

const Experiment* leading_experiment(const Findings& findings) {
  const auto found = std::find_if(findings.experiments.begin(), findings.experiments.end(),
                                  [](const Experiment& each) { return each.in_full; });
  return found == findings.experiments.end() ? nullptr : &*found;
}

std::string gravest_sentence(const Warnings& warnings) {
  for (const auto& [code, sentence] : gravest_warnings) {
    if (has_warning(warnings, code)) return std::string(" ") + sentence;
  }
  return "";
}

std::string range_text(const Sample& values, std::string (*text)(double)) {
  const std::string low = text(*std::min_element(values.begin(), values.end()));
  const std::string high = text(*std::max_element(values.begin(), values.end()));
  return low == high ? low : low + " to " + high;
}

std::string study_sentences(const Study& study) {
  Sample resolved;
  long measured = 0;
  int predicted = 0;
  int held = 0;
  for (const StudyCase& each : study.cases) {
    if (each.measured) ++measured;
    if (each.measured && each.measured->verdict != Verdict::unresolved) {
      resolved.push_back(each.measured->cpu_increase.estimate);
    }
    if (each.holds) ++predicted;
    if (each.holds == true) ++held;
  }
  if (measured == 0 || study.comparison.sides.empty()) return "";
  const auto& stand_in_for = study.subject.stand_in_for;
  std::string text = fmt::format("Going from '{}' to '{}', the CPU time of {} for {} ",
                                 study.comparison.baseline.label, study.comparison.sides[0].label,
                                 stand_in_for ? "this stand-in for " + *stand_in_for : "the server",
                                 study.subject.operation);
  text += resolved.empty() ? "shows no change that the trials can resolve"
                           : "changed by " + range_text(resolved, signed_percent);
  if (!resolved.empty() && std::ssize(resolved) < measured) {
    text += fmt::format(" in {} of {}, and is unresolved in the rest", resolved.size(),
                        count_of(measured, "case"));
  }
  if (predicted == 0) return text + ". Nothing was predicted.";
  return text + fmt::format(". The prediction from the benchmarks held in {} of {}.", held,
                            count_of(predicted, "case"));
}

std::string lone_side_sentences(const Experiment& experiment) {
  const std::string label = side_summaries(experiment).front().label;
  if (!experiment.has_runs()) {
    return fmt::format(
        "These are the load's figures under '{}' alone. Name the results of a second "
        "side to see what changed.",
        label);
  }
  constexpr std::array<Words, 3> landmarks{
      {{"syscall/getpid", "a system call"},
       {"switch/pipe/peer=process", "a round trip between two processes"},
       {"fault/anon", "a page fault"}}};
  const std::vector<Cost> costs = costs_of(experiment.sides[0]);
  std::vector<std::string> parts;
  for (const auto& [name, words] : landmarks) {
    for (const Cost& cost : costs) {
      if (cost.name == name)
        parts.push_back(fmt::format("{} takes {}", words, duration_text(cost.ns)));
    }
  }
  if (parts.empty())
    parts = {"there are times for " + count_of(static_cast<long>(costs.size()), "benchmark")};
  return fmt::format(
      "Under '{}', {}. That is one state, so it does not show what the mitigations "
      "add; 'ktoll plan' lists the boots to compare it with.",
      label, join_as_prose(parts));
}

// The plainest kernel entry where it was measured.
std::string spread_sentence(const FleetMatrix& matrix, const char* pattern,
                            std::string (*text)(double)) {
  if (matrix.medians.empty()) return "";
  const auto getpid =
      std::find(matrix.benchmarks.begin(), matrix.benchmarks.end(), "syscall/getpid");
  const std::size_t column =
      getpid == matrix.benchmarks.end() ? 0 : getpid - matrix.benchmarks.begin();
  Sample values;
  for (const FleetRow& row : matrix.hosts) {
    const bool emulated = row.experiment->sides.back().runs.back()->head.emulated;
    if (row.cells[column] && !emulated) values.push_back(row.cells[column]->value);
  }
  if (values.empty()) return "";
  return fmt::format(fmt::runtime(pattern), count_of(static_cast<long>(values.size()), "host"),
                     matrix.benchmarks[column], text(median(values)), range_text(values, text));
}

std::string fleet_sentences(const Findings& findings) {
  const FleetMatrix costs = fleet_matrix(findings.experiments, FleetFigure::cost);
  const FleetMatrix changes = fleet_matrix(findings.experiments, FleetFigure::change);
  std::set<std::string> outlying;
  for (const FleetMatrix* matrix : {&costs, &changes}) {
    for (const FleetRow& row : matrix->hosts) {
      if (row.outliers > 0) outlying.insert(row.name);
    }
  }
  const std::string text =
      spread_sentence(costs, "Over {}, {} takes a median of {} ({}). ", duration_text) +
      spread_sentence(changes, "On {} with a baseline, {} changed by a median of {} ({}). ",
                      ratio_text);
  if (outlying.empty()) {
    return text + (costs.medians.empty()    ? "Every host was emulated, so none is judged."
                   : hosts_in(findings) < 3 ? "Two hosts are too few to tell which is an outlier."
                                            : "No host stands out from the others.");
  }
  return text + fmt::format("On some benchmark {} out from the others.",
                            outlying.size() > 3
                                ? count_of(static_cast<long>(outlying.size()), "host") + " stand"
                                : join_as_prose({outlying.begin(), outlying.end()}) +
                                      (outlying.size() == 1 ? " stands" : " stand"));
}

std::string prediction_sentences(const Explanation& explanation) {
  std::string text = explanation_headline(explanation);
  if (!explanation.terms.empty() && explanation.costs != "bound") {
    text += fmt::format(" The largest part of this prediction is {}, at {}.",
                        term_title(explanation.terms[0].name),
                        signed_percent(explanation.terms[0].share));
  }
  if (explanation.observed.empty()) return text + gravest_sentence(explanation.warnings);
  Sample increases;
  for (const ObservedLoss& loss : explanation.observed) increases.push_back(loss.cpu_increase);
  return text + fmt::format(" The observed change comes to {} of CPU time.",
                            range_text(increases, signed_percent));
}

}  // namespace

std::vector<std::string> caveat_sentences(const std::string& caveat) {
  std::vector<std::string> sentences;
  for (const std::string_view part : split(caveat, "; ")) {
    for (const auto& [mark, sentence] : caveat_meanings) {
      if (part.starts_with(mark)) sentences.push_back(fmt::format(fmt::runtime(sentence), part));
    }
  }
  return sentences;
}

std::string findings_caveat(const Findings& findings) {
  std::string caveat;
  for (const Experiment& each : findings.experiments) {
    if (!each.filed_away) caveat = both_caveats(caveat, caveat_of(each));
  }
  for (const Prediction& each : findings.predictions) caveat = both_caveats(caveat, each.caveat);
  for (const Profile& each : findings.profiles) caveat = both_caveats(caveat, caveat_of(each));
  return caveat;
}

std::string experiment_title(const Experiment& experiment) {
  const std::vector<SideSummary> sides = side_summaries(experiment);
  std::string title = "'" + sides[0].label + "'";
  if (sides.size() == 2) title = fmt::format("'{}' against {}", sides[1].label, title);
  if (sides.size() > 2) title = fmt::format("{} sides against {}", sides.size() - 1, title);
  if (sides.size() == 1 && experiment.has_runs()) title = "Kernel costs under " + title;
  if (experiment.study) title = experiment.study->subject.title + ", " + title;
  return experiment.place.empty() ? title : experiment.place + ": " + title;
}

std::string findings_title(const Findings& findings) {
  if (const long hosts = hosts_in(findings); hosts > 0)
    return "Kernel costs on " + count_of(hosts, "host");
  if (const Experiment* experiment = leading_experiment(findings))
    return experiment_title(*experiment);
  if (!findings.predictions.empty()) {
    const Explanation& explanation = findings.predictions[0].explanation;
    return fmt::format("'{}' against '{}', predicted", explanation.b, explanation.a);
  }
  return findings.outlooks.empty() ? "Profile of " + findings.profiles.at(0).target : "Capacity";
}

std::string experiment_sentences(const Experiment& experiment) {
  std::string text = experiment.study ? study_sentences(*experiment.study) : "";
  if (!experiment.comparison || experiment.comparison->sides.empty()) {
    text = lone_side_sentences(experiment);
  } else {
    const SideSummary& side = experiment.comparison->sides.back();
    if (text.empty()) text = finding_sentences(*experiment.comparison, side);
    text += gravest_sentence(side.warnings);
  }
  const bool unsaid =
      contains(caveat_of(experiment), "emulated") && !text.starts_with("Under emulation");
  return unsaid ? "Emulated: " + text : text;
}

std::string capacity_sentences(const Capacity& capacity) {
  return fmt::format("{} Keeping today's utilisation takes {} a node, or {}.",
                     capacity_headline(capacity), count_of(capacity.cores_needed, "core"),
                     count_of(capacity.nodes_needed, "node"));
}

std::string opening_sentences(const Findings& findings) {
  const Experiment* experiment = leading_experiment(findings);
  if (experiment != nullptr && experiment->study) return experiment_sentences(*experiment);
  if (!findings.predictions.empty())
    return prediction_sentences(findings.predictions[0].explanation);
  if (hosts_in(findings) > 0) return fleet_sentences(findings);
  if (experiment != nullptr) return experiment_sentences(*experiment);
  if (!findings.outlooks.empty()) return capacity_sentences(findings.outlooks[0].capacity);
  return fmt::format(
      "This is what {} asked of the kernel. Name the runs of two mitigation states "
      "as well to see what that costs it.",
      findings.profiles.at(0).target);
}

Warnings experiment_warnings(const Experiment& experiment) {
  if (!experiment.comparison) return side_summaries(experiment).front().warnings;
  Warnings warnings = warnings_by_side(*experiment.comparison);
  if (!experiment.study) return warnings;
  for (const StudyCase& each : experiment.study->cases) {
    for (const Warning& warning : each.warnings) {
      warnings.push_back({warning.code, each.name + ": " + warning.message});
    }
  }
  return warnings;
}

std::vector<std::string> prediction_notes(const Explanation& explanation) {
  std::vector<std::string> notes;
  const auto note = [&](const std::string& text) {
    if (std::count(notes.begin(), notes.end(), text) == 0) notes.push_back(text);
  };
  for (const auto& [term, need] : explanation.missing_because) {
    note(fmt::format("Not priced in full: {}. That takes {}.", term_title(term), need));
  }
  for (const ObservedLoss& loss : explanation.observed) {
    if (!loss.assumption.empty()) note("The observed figure assumes that " + loss.assumption + ".");
  }
  for (const std::string& cause : explanation.other_causes) note("Also look at: " + cause);
  for (const Remedy& remedy : explanation.remedies) {
    note(fmt::format("{}: that would avoid about {} points.", remedy.advice,
                     significant(remedy.saving * 100, 2)));
  }
  return notes;
}

}  // namespace ktoll
