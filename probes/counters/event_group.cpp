#include "probes/counters/event_group.h"

#include "probes/counters/encoding.h"

namespace ktoll {

OpenGroup::OpenGroup(const CounterGroup& group) {
  for (const auto& [key, name] : group) {
    const PerfEvent* leader = events_.empty() ? nullptr : &events_.front().second;
    PerfEvent event(encode_event(name), {.inherit = true, .disabled = leader == nullptr}, leader);
    events_.emplace_back(key, std::move(event));
  }
}

void OpenGroup::start() const {
  if (!events_.empty()) events_.front().second.enable();
}

void OpenGroup::stop() const {
  if (!events_.empty()) events_.front().second.disable();
}

std::map<std::string, double> OpenGroup::counts() const {
  std::map<std::string, double> counts;
  for (const auto& [key, event] : events_) {
    const EventReading reading = event.read();
    if (!reading.ran_throughout()) return {};
    counts[key] = static_cast<double>(reading.count);
  }
  return counts;
}

}  // namespace ktoll
