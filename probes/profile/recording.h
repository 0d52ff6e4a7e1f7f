#pragma once

#include <sys/resource.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>

#include "probes/profile/memory_survey.h"
#include "probes/profile/pmu_sampler.h"
#include "probes/profile/process_tree.h"
#include "probes/profile/thread_census.h"
#include "probes/profile/tracer.h"

namespace ktoll {

// What waiting for a command tells of it. No poll of /proc can miss any of this.
struct ReapedUsage {
  Usage usage;
  double voluntary = 0, preempted = 0;
};

// Raises the soft limit on descriptors to the hard one while it lives.
class DescriptorLimit {
 public:
  DescriptorLimit() {
    ::getrlimit(RLIMIT_NOFILE, &before_);
    const rlimit raised{before_.rlim_max, before_.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &raised);
  }
  DescriptorLimit(const DescriptorLimit&) = delete;
  DescriptorLimit& operator=(const DescriptorLimit&) = delete;
  ~DescriptorLimit() { restore(); }

  void restore() const { ::setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

// One profile in the making: drives the tracer and the readers of /proc on a thread of its own.
class Recording {
 public:
  explicit Recording(const ProfileOptions& options);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { halt(); }

  void attach(const ProfileTarget& target);
  // Before the fork, and after it.
  void expect_command() { tracer_.expect_command(); }
  void follow_command(pid_t pid);
  // For the command itself, before its exec.
  void restore_limits() const { descriptor_limit_.restore(); }

  [[nodiscard]] bool target_ended() const { return ended_; }
  // Takes the last readings.
  void stop();
  Profile result(const std::optional<ReapedUsage>& reaped = std::nullopt);

 private:
  void start(const ProfileTarget& target);
  void run();
  void halt() noexcept;
  void scan();
  void end_opening();
  void sample_pmu();
  void look_for_toll();
  void add_usage(const Usage& used, Profile& profile) const;
  bool add_switches(const std::optional<ReapedUsage>& reaped, Profile& profile) const;
  void add_target_state(Profile& profile) const;

  DescriptorLimit descriptor_limit_;
  ProfileOptions options_;
  ProfileTarget target_;
  bool is_command_ = false;
  Tracer tracer_;
  PmuSampler pmu_{profile_pmu_events()};
  MemorySurvey memory_;
  std::optional<ProcessTree> tree_;
  std::optional<ThreadCensus> census_;
  std::optional<Host> host_;
  std::string name_;
  Setting toll_;
  CpuLoads loads_before_, loads_after_;
  std::optional<double> cgroup_before_, cgroup_after_;
  std::optional<Throughout> before_windows_;  // what had been used when the opening ended
  Traced traced_;
  double began_ = 0, seconds_ = 0, next_scan_ = 0, next_pmu_ = 0;

  std::atomic<bool> ended_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace ktoll
