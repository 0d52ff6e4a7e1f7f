#pragma once

namespace ktoll {

// Events that need no privilege to count.
struct Usage {
  double waits = 0;        // switches that the task asked for
  double preemptions = 0;  // the others
  double faults = 0;

  [[nodiscard]] double switches() const { return waits + preemptions; }
};

Usage operator+(const Usage& a, const Usage& b);
Usage operator-(const Usage& a, const Usage& b);

// Totals so far. Our own take in all our threads, and the children that we have waited for.
Usage own_usage();
Usage peer_usage();

// Of all who take part in the work. Reading /proc for the peers stays outside our own count.
template <class Work>
Usage usage_during(Work work) {
  const Usage peers_before = peer_usage();
  const Usage own_before = own_usage();
  work();
  const Usage own = own_usage() - own_before;
  return own + (peer_usage() - peers_before);
}

}  // namespace ktoll
