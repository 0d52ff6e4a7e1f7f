#include "bench/parts/link.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "bench/harness/loop.h"
#include "records/error.h"

namespace ktoll {
namespace {

constexpr long socket_message_bytes = 64;
using Message = std::array<char, socket_message_bytes>;

Descriptor tcp_socket() {
  return Descriptor(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
}

LinkEnd tcp_end(Descriptor socket) {
  const int on = 1;
  checked(::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
  // Closing with a reset leaves no connection in TIME_WAIT behind.
  const linger reset{.l_onoff = 1, .l_linger = 0};
  checked(::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset), "SO_LINGER");
  return LinkEnd(std::move(socket));
}

void connect_over_loopback(Link& link) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const Descriptor listener = tcp_socket();
  checked(::bind(listener.get(), generic, size), "bind");
  checked(::listen(listener.get(), 1), "listen");
  checked(::getsockname(listener.get(), generic, &size), "getsockname");
  Descriptor client = tcp_socket();
  checked(::connect(client.get(), generic, size), "connect");
  link.near = tcp_end(std::move(client));
  link.far = tcp_end(
      Descriptor(checked(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept")));
}

void connect_tcp(Link& link) {
  try {
    connect_over_loopback(link);
  } catch (const Failed& error) {
    throw HostCannot(std::string("no TCP on loopback (") + error.what() +
                     "); try: ip link set lo up");
  }
}

void connect_unix(Link& link) {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  link.near = LinkEnd(Descriptor(ends[0]));
  link.far = LinkEnd(Descriptor(ends[1]));
}

void connect_pipes(Link& link) {
  Pipe there;
  Pipe back;
  link.near = LinkEnd(std::move(back.reader), std::move(there.writer));
  link.far = LinkEnd(std::move(there.reader), std::move(back.writer));
}

struct TransportKind {
  const char* name;
  void (*connect)(Link& link);
};

const TransportKind& kind_of(Transport transport) {
  static constexpr std::array kinds{TransportKind{"pipe", connect_pipes},
                                    TransportKind{"unix", connect_unix},
                                    TransportKind{"tcp", connect_tcp}};
  return kinds.at(static_cast<std::size_t>(transport));
}

void answer_until_hang_up(const LinkEnd& end, const std::function<void()>& work) {
  while (end.receive()) {
    if (work) work();
    end.send();
  }
}

}  // namespace

const char* name_of(Transport transport) { return kind_of(transport).name; }

Descriptor make_epoll() { return Descriptor(checked(::epoll_create1(EPOLL_CLOEXEC), "epoll")); }

void watch_for_input(const Descriptor& epoll, const Descriptor& source) {
  epoll_event interest{.events = EPOLLIN};
  checked(::epoll_ctl(epoll.get(), EPOLL_CTL_ADD, source.get(), &interest), "epoll_ctl");
}

LinkEnd::LinkEnd(Descriptor reader, Descriptor writer)
    : source_(std::move(reader)), pipe_writer_(std::move(writer)) {}

LinkEnd::LinkEnd(Descriptor socket) : source_(std::move(socket)) {}

void LinkEnd::wait_with_epoll() {
  epoll_ = make_epoll();
  watch_for_input(epoll_, source_);
}

void LinkEnd::send() const {
  static const Message message{};
  if (is_socket()) {
    expect(::send(source_.get(), message.data(), message.size(), 0), socket_message_bytes, "send");
  } else {
    expect(::write(pipe_writer_.get(), message.data(), 1), 1, "write");
  }
}

bool LinkEnd::receive() const {
  if (epoll_.is_open()) {
    epoll_event ready;
    // Ctrl-Z and `fg` interrupt it even though no handler runs.
    expect(TEMP_FAILURE_RETRY(::epoll_wait(epoll_.get(), &ready, 1, -1)), 1, "epoll_wait");
  }
  Message message;
  const long size = is_socket() ? ::recv(source_.get(), message.data(), message.size(), 0)
                                : ::read(source_.get(), message.data(), 1);
  if (size != 0) expect(size, is_socket() ? socket_message_bytes : 1, "receiving a message");
  return size != 0;
}

void LinkEnd::expect_message() const {
  if (!receive()) throw Failed("the peer hung up");
}

void LinkEnd::hang_up() {
  if (is_socket()) ::shutdown(source_.get(), SHUT_WR);
  pipe_writer_.close();
}

Link::Link(Transport transport) { kind_of(transport).connect(*this); }

Echo::Echo(Link link, PeerKind kind, int cpu, const std::function<void()>& work)
    : link_(std::move(link)),
      peer_(
          kind, cpu, [this, work] { answer_until_hang_up(link_.far, work); },
          [this] { link_.near.hang_up(); }) {}

}  // namespace ktoll
