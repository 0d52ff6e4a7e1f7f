#include "probes/counters/counter_plan.h"

#include <gmock/gmock.h>

namespace ktoll {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::Not;
using testing::Pair;
using testing::SizeIs;
using Counts = std::map<std::string, double>;

const PerfAccess root{.modes = CountedModes::all,
                      .has_pmu = true,
                      .has_tracepoints = true,
                      .is_root = true,
                      .paranoid = 2};

// A PMU on which so many events fit at once, and one that opens but never counts.
GroupTrial pmu_with(std::size_t counters, const std::string& dead_key = "") {
  return [=](const CounterGroup& group) {
    Counts counts;
    if (group.size() > counters) return counts;
    for (const auto& event : group) counts[event.first] = event.first == dead_key ? 0 : 7;
    return counts;
  };
}

CounterPlan plan(const std::string& events, const PerfAccess& access, const GroupTrial& trial) {
  return plan_counters(events, event_table("generic"), access, trial);
}

std::string only_warning(const CounterPlan& plan) {
  EXPECT_THAT(plan.warnings, SizeIs(1));
  EXPECT_TRUE(has_warning(plan.warnings, "counters_missing"));
  return plan.warnings.at(0).message;
}

TEST(CounterPlan, SplitsTheTableIntoGroupsThatFit) {
  const CounterPlan split = plan("", root, pmu_with(4));
  ASSERT_THAT(split.groups, ElementsAre(SizeIs(4), SizeIs(4)));
  EXPECT_THAT(split.groups[0], ElementsAre(Key("cycles"), Key("cycles_kernel"), Key("instructions"),
                                           Key("instructions_kernel")));
  EXPECT_THAT(split.warnings, IsEmpty());
}

TEST(CounterPlan, LeavesOutADefaultEventThatCountsNothing) {
  const CounterPlan partial = plan("", root, pmu_with(8, "itlb_misses"));
  EXPECT_THAT(partial.groups, ElementsAre(SizeIs(7)));
  EXPECT_THAT(only_warning(partial), HasSubstr("Not counted: itlb_misses."));
}

TEST(CounterPlan, KeepsAUsersEventThatIsMerelyRare) {
  EXPECT_THAT(plan("major-faults", root, pmu_with(1, "major-faults")).groups,
              ElementsAre(ElementsAre(Pair("major-faults", "major-faults"))));
}

TEST(CounterPlan, TakesTheTablesKeysAndIgnoresRepeats) {
  EXPECT_THAT(plan("cycles_kernel, cycles_kernel", root, pmu_with(1)).groups,
              ElementsAre(ElementsAre(Pair("cycles_kernel", "perf::CYCLES:k"))));
}

TEST(CounterPlan, RefusesAnUnknownOrEmptyNameEvenWhereNothingCanBeCounted) {
  EXPECT_THAT([] { plan("cycles,cyclez", {}, pmu_with(0)); },
              testing::ThrowsMessage<BadInput>(HasSubstr("'cyclez'")));
  EXPECT_THROW(plan("cycles,", root, pmu_with(4)), BadInput);
}

TEST(CounterPlan, UserOnlyCountsGetKeysOfTheirOwn) {
  const PerfAccess user{.modes = CountedModes::user, .has_pmu = true, .paranoid = 2};
  const CounterPlan halved =
      plan("cycles,cycles_kernel,context-switches,cycles:u", user, pmu_with(4));
  EXPECT_THAT(halved.groups, ElementsAre(ElementsAre(Pair("cycles:u", "cycles:u"),
                                                     Pair("cycles_user", "perf::CYCLES:u"))));
  EXPECT_THAT(only_warning(halved), AllOf(HasSubstr("cycles_kernel, context-switches"),
                                          HasSubstr("sudo sysctl kernel.perf_event_paranoid=1"),
                                          HasSubstr("run ktoll with sudo")));
}

TEST(CounterPlan, AClockCountsBothModesWhateverThePermission) {
  EXPECT_THAT(plan("task-clock", {.modes = CountedModes::user}, pmu_with(1)).groups,
              ElementsAre(ElementsAre(Key("task-clock"))));
}

TEST(CounterPlan, WithoutAPmuBlamesNoPermission) {
  PerfAccess guest = root;
  guest.has_pmu = false;
  const CounterPlan none = plan("", guest, pmu_with(0));
  EXPECT_THAT(none.groups, IsEmpty());
  EXPECT_THAT(only_warning(none),
              AllOf(HasSubstr("no PMU"), HasSubstr("pmu=on"), Not(HasSubstr("paranoid"))));
}

TEST(CounterPlan, NamesEachKindOfRefusal) {
  const auto reason = [](const PerfAccess& access) {
    return only_warning(plan("", access, pmu_with(8)));
  };
  EXPECT_THAT(reason({.has_pmu = true, .paranoid = 4}), HasSubstr("paranoid is 4"));
  EXPECT_THAT(reason({.has_pmu = true, .is_root = true, .paranoid = 2}), HasSubstr("seccomp"));
  EXPECT_THAT(reason({}), HasSubstr("CONFIG_PERF_EVENTS"));
}

}  // namespace
}  // namespace ktoll
