#include "analysis/model/footprint.h"

#include <algorithm>
#include <cmath>

namespace ktoll {
namespace {

constexpr double page_bytes = 4096;
constexpr double huge_page_bytes = 2 << 20;
constexpr double line_bytes = 64;
// Each of branch/burst's functions.
constexpr double function_bytes = 80;
constexpr double function_branches = 6;

// A size that is known only to within a factor.
Uncertain within_factor(const std::string& source, double size, double factor) {
  return Uncertain::between(source, size / factor, size, size * factor);
}

// What one step of a sweep takes on side A, at its smallest size.
std::optional<double> ns_per_step(const SuiteCosts& costs, std::string_view prefix,
                                  std::string_view suffix) {
  for (const SweptFixture& point : costs.sweep(prefix, suffix)) {
    const auto ns = costs.find(point.name)->a_ns;
    if (point.size > 0 && ns) return *ns / point.size;
  }
  return std::nullopt;
}

std::optional<double> tlb_entries_referenced(const Profile& profile) {
  if (!profile.memory) return std::nullopt;
  const MemoryFootprint& memory = *profile.memory;
  const double huge = std::min(memory.huge_bytes, memory.data_referenced_bytes);
  const double small = memory.code_referenced_bytes + memory.data_referenced_bytes - huge;
  if (!(small + huge > 0)) return std::nullopt;
  return (small / page_bytes) + (huge / huge_page_bytes);
}

// The distinct blocks in a run of accesses grow about as the square root of its length: the rule
// behind "a cache twice the size misses 1.4 times less". Nothing short of a PMU counts them.
std::optional<Uncertain> pages_between(const Evidence& evidence, double events) {
  const auto load_ns = ns_per_step(evidence.prices.costs(), "tlb/walk/page=4k/pages=", "/entry=0");
  if (!load_ns || !(events > 0)) return std::nullopt;
  const double loads = evidence.workload.cpu_ns / events / *load_ns;
  Uncertain pages = within_factor("pages touched", std::sqrt(loads), 3);
  if (const auto referenced = tlb_entries_referenced(evidence.profile)) {
    pages = smaller_of(pages, *referenced);
  }
  return pages;
}

// Whether each entry already empties the TLB in the profile, so that its misses are the refill.
bool flushes_on_entry(const Profile& profile) {
  if (!profile.host || profile.host->cpu.pcid != false) return false;
  const auto pti = profile.host->mitigations.find("pti");
  return pti != profile.host->mitigations.end() && pti->second.state == State::on;
}

// In functions: all the user code that it runs again and again.
std::optional<Uncertain> code_in_use(const Profile& profile) {
  if (profile.user_code && profile.user_code->lines > 0) {
    return within_factor("code run", profile.user_code->lines * line_bytes / function_bytes, 2);
  }
  // A page once touched stays marked, and few of its lines are hot: a loose guide.
  if (profile.memory && profile.memory->code_referenced_bytes > 0) {
    const double functions = profile.memory->code_referenced_bytes / function_bytes;
    return Uncertain::between("code run", 0, functions / 32, functions);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Uncertain> pages_between_entries(const Evidence& evidence) {
  const double entries = evidence.workload.entries().value();
  const auto misses = evidence.profile.count(count_key::dtlb_misses);
  if (misses && entries > 0 && flushes_on_entry(evidence.profile)) {
    // Some of the misses would have happened anyway, and the counter leaves out code and stores.
    return within_factor("pages touched", *misses / entries, 1.5);
  }
  return pages_between(evidence, entries);
}

std::optional<Uncertain> pages_between_switches(const Evidence& evidence) {
  if (!evidence.workload.switches) return std::nullopt;
  return pages_between(evidence, evidence.workload.switches->process.value());
}

std::optional<Uncertain> functions_between(const Evidence& evidence, double events) {
  if (!(events > 0)) return std::nullopt;
  const auto in_use = code_in_use(evidence.profile);
  // It cannot run more distinct code than it has branches, or time, for.
  std::optional<Uncertain> limit;
  const Uncertain& user_share = evidence.workload.user_share;
  if (const auto branches = evidence.profile.count(count_key::branches)) {
    limit = user_share * (*branches / events / function_branches);
  } else if (const auto ns =
                 ns_per_step(evidence.prices.costs(), "branch/burst/functions=", "/switch=none")) {
    limit = user_share * (evidence.workload.cpu_ns / events / *ns);
  }
  if (in_use) return limit ? smaller_of(*in_use, *limit) : *in_use;
  if (limit) return *limit * Uncertain::between("code run", 0, 0.5, 1);
  return std::nullopt;
}

}  // namespace ktoll
