#pragma once

#include <cstddef>
#include <functional>

#include "bench/harness/peer.h"
#include "probes/os/descriptor.h"

namespace ktoll {

enum class Transport { pipe, unix_socket, tcp };
// As in a benchmark's name.
const char* name_of(Transport transport);

// One end of a link. A message is one byte on a pipe, and 64 on a socket.
class LinkEnd {
 public:
  LinkEnd() = default;
  LinkEnd(Descriptor reader, Descriptor writer);
  explicit LinkEnd(Descriptor socket);

  // From now on each `receive` first waits in epoll, as a server's event loop does.
  void wait_with_epoll();
  void send() const;
  // False once the other end has hung up.
  [[nodiscard]] bool receive() const;
  // Throws Failed if it has.
  void expect_message() const;
  void hang_up();

 private:
  [[nodiscard]] bool is_socket() const { return !pipe_writer_.is_open(); }

  Descriptor source_;
  Descriptor pipe_writer_;
  Descriptor epoll_;
};

// A connection between two parts of one benchmark. TCP is on loopback, or else HostCannot.
struct Link {
  explicit Link(Transport transport);
  LinkEnd near;
  LinkEnd far;
};

// A link with a peer at its far end, which does `work` before it answers each message.
class Echo {
 public:
  Echo(Link link, PeerKind kind, int cpu, const std::function<void()>& work = nullptr);

  void round_trip() const {
    link_.near.send();
    link_.near.expect_message();
  }

 private:
  Link link_;
  Peer peer_;
};

Descriptor make_epoll();
void watch_for_input(const Descriptor& epoll, const Descriptor& source);

}  // namespace ktoll
