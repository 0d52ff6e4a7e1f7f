#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "probes/counters/perf_event.h"

namespace ktoll {

// Events that count together: libpfm4's name for each of a row's keys.
using CounterGroup = std::map<std::string, std::string>;

// A group, opened on the calling thread and on whatever that starts later.
class OpenGroup {
 public:
  // Throws BadInput for an unknown name, and EventRefused.
  explicit OpenGroup(const CounterGroup& group);

  void start() const;
  void stop() const;
  // By key. Empty unless the group ran all the time, since scaled counts are only estimates.
  [[nodiscard]] std::map<std::string, double> counts() const;

 private:
  std::vector<std::pair<std::string, PerfEvent>> events_;  // the leader first
};

}  // namespace ktoll
