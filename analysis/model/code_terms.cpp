#include <fmt/core.h>

#include <cmath>

#include "analysis/model/footprint.h"
#include "analysis/model/terms.h"

namespace ktoll {
namespace {

// Limits for when a sweep was not run. The first is the most seen for a database under IBPB, the
// second the worst of PARSEC under SSBD in the study that published_cycles.h credits.
constexpr double dearest_relearning_ns = 20'000;
constexpr double worst_user_slowdown = 0.34;
// A walk of the page tables from cache, for each of a hundred pages.
constexpr double dearest_tlb_refill_ns = 2'000;
// With PCID an entry flushes nothing, and only crowds the TLB with a second copy of some pages.
constexpr double part_left_by_pcid = 0.1;

// What an entry makes the walk after it lose, by the pages walked.
Curve entry_refill_curve(const Prices& prices, const std::string& page_size) {
  Curve curve;
  const std::string prefix = "tlb/walk/page=" + page_size + "/pages=";
  for (const SweptFixture& point : prices.costs().sweep(prefix, "/entry=1")) {
    const FixtureCost& with = *prices.costs().find(point.name);
    const FixtureCost* without = prices.costs().find(fmt::format("{}{}/entry=0", prefix, point.size));
    if (without == nullptr || !(with.syscalls > 0)) continue;
    const Uncertain refill = prices.beyond_calls(with, "other") - without->added_ns;
    curve.emplace_back(point.size, beyond_noise(refill / with.syscalls));
  }
  return curve;
}

// What each piece of work in a round trip loses, over what the round trip loses with none.
Curve switch_refill_curve(const SuiteCosts& costs, const std::vector<SweptFixture>& points,
                          const FixtureCost* bare, double pieces) {
  Curve curve;
  if (bare == nullptr) return curve;
  for (const SweptFixture& point : points) {
    if (point.size == 0) continue;
    const Uncertain refill = costs.find(point.name)->added_ns - bare->added_ns;
    curve.emplace_back(point.size, beyond_noise(refill / pieces));
  }
  return curve;
}

Curve relearning_curve(const Evidence& evidence) {
  const SuiteCosts& costs = evidence.prices.costs();
  const bool tcp = evidence.workload.transport == "tcp";
  for (const char* by : {tcp ? "tcp" : "pipe", tcp ? "pipe" : "tcp"}) {
    const std::string suffix = std::string("/switch=") + by;
    Curve curve = switch_refill_curve(costs, costs.sweep("branch/burst/functions=", suffix),
                                      costs.find("branch/burst/functions=0" + suffix), 1);
    if (!curve.empty()) return curve;
  }
  return {};
}

// How much longer ordinary code takes: the mean of its fixtures, with their spread as doubt.
std::optional<Uncertain> ordinary_slowdown(const SuiteCosts& costs) {
  std::vector<Uncertain> slowdowns;
  for (const auto& [name, cost] : costs.all()) {
    if (name.starts_with("branch/ordinary/") && cost.a_ns) {
      slowdowns.push_back(cost.added_ns / *cost.a_ns);
    }
  }
  if (slowdowns.empty()) return std::nullopt;
  Uncertain mean;
  for (const Uncertain& each : slowdowns) {
    mean = mean + (each / static_cast<double>(slowdowns.size()));
  }
  return beyond_noise(mean) * Uncertain::factor("kind of code", 0.5);
}

}  // namespace

PricedTerm tlb_refill_term(const Evidence& evidence, const std::string& page_size) {
  PricedTerm term;
  term.name = "tlb_refill";
  term.feels = {"pti", "pcid"};
  const Uncertain entries = evidence.workload.entries();
  const Curve after_entry = entry_refill_curve(evidence.prices, page_size);
  const auto pages = pages_between_entries(evidence);
  if (entries.value() == 0) {
    term.added_ns = 0;
    return term;
  }
  if (after_entry.empty() || !pages) {
    term.lacks_benchmarks = "the tlb/walk sweep";
    const auto& host = evidence.profile.host;
    const bool tagged = host && host->cpu.pcid == true && !evidence.change.has("pcid");
    term.unpriced_ns = entries.value() * dearest_tlb_refill_ns * (tagged ? part_left_by_pcid : 1);
    return term;
  }
  const Uncertain each_entry = read_off(after_entry, *pages);
  term.added_ns = entries * each_entry;
  term.events = entries.value();

  const SuiteCosts& costs = evidence.prices.costs();
  const Curve after_switch = switch_refill_curve(
      costs, costs.sweep("switch/pipe/peer=process/pages="), costs.find("switch/pipe/peer=process"), 2);
  if (const auto between = pages_between_switches(evidence);
      between && !after_switch.empty() && (evidence.change.has("pti") || evidence.change.has("pcid"))) {
    // The entry that made the switch has been charged one refill already.
    const Uncertain each_switch = read_off(after_switch, *between) - read_off(after_entry, *between);
    term.added_ns = *term.added_ns + (evidence.workload.switches->process * beyond_noise(each_switch));
  }
  return term;
}

PricedTerm branch_refill_term(const Evidence& evidence) {
  PricedTerm term;
  term.name = "branch_refill";
  term.feels = {"ibpb"};
  if (!evidence.workload.switches) {
    term.lacks = "a count of its context switches, as in a profile by `ktoll profile`";
    return term;
  }
  const Uncertain& switches = evidence.workload.switches->process;
  term.events = switches.value();
  if (switches.high() == 0) {
    term.added_ns = 0;
    return term;
  }
  const Curve curve = relearning_curve(evidence);
  const auto functions = functions_between(evidence, std::max(switches.value(), 1.0));
  if (curve.empty() || !functions) {
    if (curve.empty()) {
      term.lacks_benchmarks = "the branch/burst sweep";
    } else {
      term.lacks = std::string("its code footprint, as in ") + needs_root_profile;
    }
    term.unpriced_ns = switches.high() * dearest_relearning_ns;
    return term;
  }
  term.added_ns = switches * read_off(curve, *functions);
  return term;
}

PricedTerm user_code_term(const Evidence& evidence) {
  PricedTerm term;
  term.name = "user_code";
  term.feels = {"ssbd", "stibp"};
  const Uncertain user_ns = evidence.workload.cpu_ns * evidence.workload.user_share;
  if (const auto slowdown = ordinary_slowdown(evidence.prices.costs())) {
    term.added_ns = user_ns * *slowdown;
  } else {
    term.lacks_benchmarks = "branch/ordinary";
    term.unpriced_ns = user_ns.high() * worst_user_slowdown;
  }
  return term;
}

}  // namespace ktoll
