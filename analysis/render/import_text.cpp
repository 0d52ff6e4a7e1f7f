#include "analysis/render/import_text.h"

#include <fmt/core.h>

#include <cmath>

#include "analysis/render/figures.h"
#include "analysis/render/text_layout.h"

namespace ktoll {
namespace {

// With the digits that the file had, so that the two can be held side by side.
std::string as_read(std::optional<double> value) {
  if (!value) return "";
  const int whole_digits = *value == 0 ? 1 : static_cast<int>(std::log10(std::abs(*value))) + 1;
  return significant(*value, std::max(whole_digits, *value == std::floor(*value) ? 1 : 4));
}

std::optional<double> figure_in(const std::map<std::string, double>& figures, const char* key) {
  const auto found = figures.find(key);
  return found == figures.end() ? std::nullopt : std::optional(found->second);
}

void add_rows(TextTable& table, const ObservedRun& run) {
  std::vector<std::string> cells{(run.side ? *run.side + ": " : "") + run.name,
                                 as_read(run.throughput_ops) + (run.throttled ? " (set)" : ""),
                                 as_read(run.failed_ops)};
  if (run.latency_us.empty()) table.add({cells[0], cells[1], cells[2], "", "", "", ""});
  for (const auto& [operation, figures] : run.latency_us) {
    cells.push_back(operation);
    for (const char* key : {"mean", "p95", "p99"})
      cells.push_back(as_read(figure_in(figures, key)));
    table.add(cells);
    cells.assign(3, "");
  }
  for (const auto& [metric, value] : run.metrics) {
    table.add({fmt::format("  {} = {}", metric, as_read(value)), "", "", "", "", "", ""});
  }
}

std::string record_text(const Observation& observation) {
  TextTable table({{"run"},
                   {"ops/s", Align::right},
                   {"failed", Align::right},
                   {"operation"},
                   {"mean µs", Align::right},
                   {"p95 µs", Align::right},
                   {"p99 µs", Align::right}});
  for (const ObservedRun& run : observation.runs) add_rows(table, run);
  return paragraph(fmt::format("An observation ({}) of {}.", observation.format,
                               count_of(std::ssize(observation.runs), "run"))) +
         '\n' + table.text();
}

std::string record_text(const Profile& profile) {
  std::string lead = fmt::format("A profile ({})", profile.format);
  if (!profile.target.empty()) lead += " of " + profile.target;
  if (profile.seconds) lead += " over " + duration_text(*profile.seconds * 1e9);
  if (profile.cpu_seconds)
    lead += ", with " + duration_text(*profile.cpu_seconds * 1e9) + " of CPU";
  TextTable table({{"event"}, {"count", Align::right}, {"a second", Align::right}});
  for (const auto& [name, count] : profile.counts) {
    table.add({name, as_read(std::round(count)),
               profile.seconds > 0 ? significant(count / *profile.seconds) : ""});
  }
  return paragraph(lead + '.') + '\n' + table.text();
}

std::string record_text(const Run& run) {
  std::map<std::string, long> rounds;
  for (const Round& round : run.rounds) ++rounds[round.name];
  TextTable table({{"benchmark"}, {"median ns", Align::right}, {"rounds", Align::right}});
  for (const auto& [name, median] : median_times_ns(run)) {
    table.add({name, as_read(median), std::to_string(rounds[name])});
  }
  const char* source = run.fresh_processes ? "ktoll" : "Google Benchmark, one process";
  return paragraph(fmt::format("{} run ({}) of {}.", run.emulated ? "An emulated" : "A", source,
                               count_of(std::ssize(rounds), "benchmark"))) +
         '\n' + table.text();
}

}  // namespace

std::string imported_text(const Imported& imported) {
  return std::visit(
      [](const auto& record) {
        return record_text(record) + (record.warnings.empty() ? "" : "\n") +
               warnings_text(record.warnings);
      },
      imported);
}

}  // namespace ktoll
