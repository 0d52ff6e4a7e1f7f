#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "analysis/stats/distributions.h"
#include "analysis/stats/estimate.h"

namespace ktoll {
namespace {

Sample drawn_sample(int least_size) {
  Sample values(static_cast<std::size_t>(*rc::gen::inRange(least_size, 40)));
  for (double& value : values) value = *rc::gen::inRange(-100000, 100000) / 100.0;
  return values;
}

TEST(Summary, MatchesCasesWorkedByHand) {
  EXPECT_DOUBLE_EQ(mean({1, 2, 6}), 3);
  EXPECT_DOUBLE_EQ(standard_deviation({2, 4, 6}), 2);
  EXPECT_DOUBLE_EQ(median({4, 1, 3, 2}), 2.5);
  EXPECT_DOUBLE_EQ(quantile({10, 20, 30}, 0.25), 15);
  EXPECT_EQ(standard_deviation({0.1, 0.1, 0.1}), 0);
}

TEST(Distributions, MatchTheTables) {
  EXPECT_NEAR(student_t_quantile(4, 0.975), 2.776445, 1e-6);
  EXPECT_NEAR(student_t_two_sided_p(1, -1), 0.5, 1e-12);
}

TEST(Welch, MatchesACaseWorkedByHand) {
  // Variances of the means: 1/3 and 4/3, so (5/3)² / (1/18 + 16/18) degrees of freedom.
  const Estimate difference = welch_difference(mean_estimate({1, 2, 3}), mean_estimate({5, 7, 9}));
  EXPECT_DOUBLE_EQ(difference.value, 5);
  EXPECT_DOUBLE_EQ(difference.standard_error, std::sqrt(5.0 / 3));
  EXPECT_DOUBLE_EQ(difference.degrees, 50.0 / 17);
}

TEST(Estimate, OneStepOfResolutionIsNoFinding) {
  EXPECT_EQ((Estimate{.value = 1, .degrees = 4, .resolution = 1}.p()), 1);
  EXPECT_EQ((Estimate{.value = 2, .degrees = 4, .resolution = 1}.p()), 0);
}

TEST(TrimmedMean, IgnoresAWildFifth) {
  const Estimate estimate = trimmed_mean_estimate({-900, 2, 3, 4, 5, 6, 7, 8, 9, 900});
  EXPECT_DOUBLE_EQ(estimate.value, 5.5);
  EXPECT_DOUBLE_EQ(estimate.degrees, 5);
  // Winsorised to 3 3 3 4 5 6 7 8 8 8, whose squares about the mean sum to 42.5.
  EXPECT_DOUBLE_EQ(estimate.standard_error, std::sqrt(42.5 / 30));
}

TEST(TrimmedMean, IntervalHoldsTheTruthUnderHeavyTails) {
  std::mt19937 random(7);
  std::student_t_distribution<double> noise(2);
  int held = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    Sample values(16);
    for (double& value : values) value = noise(random);
    const Estimate estimate = trimmed_mean_estimate(values);
    if (std::abs(estimate.value) <= estimate.half_width()) ++held;
  }
  EXPECT_NEAR(held / 2000.0, 0.95, 0.02);
}

TEST(FalseDiscoveries, MatchACaseWorkedByHand) {
  const Sample adjusted = adjust_for_false_discoveries({0.04, 0.01, 0.9, 0.03});
  const Sample expected{0.16 / 3, 0.04, 0.9, 0.16 / 3};
  for (std::size_t at = 0; at < expected.size(); ++at) EXPECT_DOUBLE_EQ(adjusted[at], expected[at]);
}

TEST(StatisticsProperty, AdjustmentKeepsOrderAndNeverLowers) {
  EXPECT_TRUE(rc::check([] {
    Sample p_values = drawn_sample(1);
    for (double& p : p_values) p = std::abs(p) / 1000;
    std::sort(p_values.begin(), p_values.end());
    const Sample adjusted = adjust_for_false_discoveries(p_values);
    RC_ASSERT(std::is_sorted(adjusted.begin(), adjusted.end()) && adjusted.back() <= 1);
    for (std::size_t at = 0; at < adjusted.size(); ++at)
      RC_ASSERT(adjusted[at] >= p_values[at] - 1e-15);
  }));
}

TEST(StatisticsProperty, IntervalAndTestAgreeAndSidesCanBeSwapped) {
  EXPECT_TRUE(rc::check([] {
    const Estimate a = mean_estimate(drawn_sample(2));
    const Estimate b = trimmed_mean_estimate(drawn_sample(2));
    const Estimate forward = welch_difference(a, b);
    const Estimate backward = welch_difference(b, a);
    RC_ASSERT(forward.value == -backward.value);
    RC_ASSERT(std::abs(forward.p() - backward.p()) < 1e-9);
    RC_ASSERT((forward.p() < significance_level) ==
              (std::abs(forward.value) > forward.half_width()));
  }));
}

}  // namespace
}  // namespace ktoll
