#pragma once

#include <sys/types.h>

#include <functional>
#include <thread>
#include <vector>

namespace ktoll {

enum class PeerKind { process, thread };

inline const char* name_of(PeerKind kind) {
  return kind == PeerKind::process ? "process" : "thread";
}

// The other party to an operation. It outlives neither its owner nor this process, and if it fails
// it ends this process, which would otherwise wait for it for ever.
class Peer {
 public:
  // A process is killed at the end. A thread cannot be, so `end_thread` must make `body` return.
  Peer(PeerKind kind, int cpu, const std::function<void()>& body, std::function<void()> end_thread);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer();

  // The living ones, whose events getrusage does not show.
  static const std::vector<pid_t>& processes();

 private:
  pid_t process_ = -1;
  std::thread thread_;
  std::function<void()> end_thread_;
};

}  // namespace ktoll
