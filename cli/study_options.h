#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "lab/study/study.h"

namespace ktoll {

// The options of `ktoll study` that say what to measure.
class StudyOptions {
 public:
  void declare(CommandLine& line);
  [[nodiscard]] bool any_given() const;
  // Refuses whatever can be known to fail before anything is started.
  [[nodiscard]] StudyPlan plan(const SuiteOptions& suite) const;

 private:
  void adjust(TrialPlan& trials) const;
  [[nodiscard]] std::optional<Attachment> attachment() const;
  [[nodiscard]] std::vector<ImposedSetting> settings() const;

  std::string recipe_;
  std::vector<std::string> ab_;
  std::optional<std::string> with_;
  std::string cases_;
  std::vector<std::string> overrides_;
  std::optional<int> trials_;
  std::optional<std::string> trial_time_;
  std::optional<std::string> warm_up_;
  std::optional<int> trials_per_start_;
  bool no_profile_ = false;
  bool cpu_only_ = false;
  std::optional<std::string> attach_;
  std::optional<int> pid_;
  bool load_ = false;
};

}  // namespace ktoll
