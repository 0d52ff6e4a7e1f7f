#include "analysis/model/prices.h"

#include <algorithm>

#include "records/error.h"

namespace ktoll {
namespace {

// Stands in for getpid's time where nothing was run: no CPU makes a system call faster.
constexpr double fastest_call_ns = 30;

// For each class of call, its fixtures from the likest. A name that ends in "=" is a sweep, of
// which the smallest point is taken.
const std::map<std::string, std::vector<std::string>> class_fixtures{
    {"file", {"io/pread/bytes=4096", "io/pread/bytes=", "io/read/bytes=1", "io/write/bytes=1"}},
    {"pipe", {"io/write/bytes=1", "io/read/bytes=1"}},
    {"unix", {"net/send_recv/transport=unix"}},
    {"tcp", {"net/send_recv/transport=tcp", "net/send_recv/transport=unix"}},
    {"polling", {"net/epoll/descriptors=", "net/poll/descriptors="}},
    {"futex", {"syscall/futex_wake"}},
    {"mapping", {"mmap/mprotect"}},
};

struct PingPong {
  std::string transport;
  std::string name;
};

// From the dearest to the cheapest.
const std::vector<PingPong> ping_pongs{
    {"tcp", "net/request/transport=tcp"},
    {"unix", "net/request/transport=unix"},
    {"pipe", "switch/pipe/peer=process"},
    {"futex", "switch/futex/peer=process"},
};

// One of its three calls for each switch is epoll_wait.
constexpr const char* polled_ping_pong = "branch/burst/functions=0/switch=tcp";

bool only_calls(const FixtureCost& cost) {
  return cost.syscalls > 0 && cost.switches == 0 && cost.faults == 0;
}

const FixtureCost* class_fixture(const SuiteCosts& costs, const std::string& call_class) {
  const auto names = class_fixtures.find(call_class);
  if (names == class_fixtures.end()) return nullptr;
  for (const std::string& name : names->second) {
    const auto points = name.ends_with('=') ? costs.sweep(name) : std::vector<SweptFixture>{};
    const FixtureCost* cost = costs.find(points.empty() ? name : points.front().name);
    if (cost != nullptr && only_calls(*cost)) return cost;
  }
  return nullptr;
}

const FixtureCost& entry_fixture(const SuiteCosts& costs) {
  if (const auto* getpid = costs.find("syscall/getpid"); getpid && only_calls(*getpid)) {
    return *getpid;
  }
  const FixtureCost* cheapest = nullptr;
  const auto each = [](const FixtureCost& cost) { return cost.a_ns.value_or(0) / cost.syscalls; };
  for (const auto& [name, cost] : costs.all()) {
    if (only_calls(cost) && (cheapest == nullptr || each(cost) < each(*cheapest))) cheapest = &cost;
  }
  if (cheapest == nullptr) {
    throw BadInput(
        "the two sides share no benchmark that prices a system call: make both with `ktoll run` "
        "or `ktoll ab`, and let any --filter keep syscall/getpid");
  }
  return *cheapest;
}

}  // namespace

Prices::Prices(const SuiteCosts& costs, double toll_ns) : costs_(&costs), toll_ns_(toll_ns) {
  const FixtureCost& fixture = entry_fixture(costs);
  entry_ = fixture.added_ns / fixture.syscalls;
  cheapest_call_ns_ = fixture.a_ns ? *fixture.a_ns / fixture.syscalls : fastest_call_ns;
}

Uncertain Prices::crossing() const {
  if (toll_ns_ == 0) return entry_;
  return beyond_noise(entry_ - (toll_ns_ * Uncertain::factor("toll reached", 0.25)));
}

Uncertain Prices::call(const std::string& call_class) const {
  const FixtureCost* fixture = class_fixture(*costs_, call_class);
  if (fixture == nullptr) return entry_;
  return entry_ + beyond_noise((fixture->added_ns / fixture->syscalls) - entry_);
}

Uncertain Prices::unknown_call() const {
  double low = 0;
  double high = 0;
  for (const auto& call_class : class_fixtures) {
    const double excess = call(call_class.first).value() - entry_.value();
    low = std::min(low, excess);
    high = std::max(high, excess);
  }
  return entry_ + Uncertain::between("classes of call", low, 0, high);
}

Uncertain Prices::fault(const std::string& kind) const {
  const FixtureCost* fixture = costs_->first_of({"fault/" + kind, "fault/anon"});
  if (fixture == nullptr || !(fixture->faults > 0)) {
    return crossing() * Uncertain::between("depth of a fault", 1, 1, 3);
  }
  const Uncertain each =
      (fixture->added_ns - (fixture->syscalls * call("mapping"))) / fixture->faults;
  return crossing() + beyond_noise(each - crossing());
}

Uncertain Prices::beyond_calls(const FixtureCost& fixture, const std::string& call_class) const {
  return fixture.added_ns - (fixture.syscalls * call(call_class)) - (fixture.faults * fault());
}

std::optional<Uncertain> Prices::each_switch(const std::string& name,
                                             const std::string& call_class) const {
  const FixtureCost* fixture = costs_->find(name);
  if (fixture == nullptr || !(fixture->switches > 0)) return std::nullopt;
  return beyond_calls(*fixture, call_class) / fixture->switches;
}

std::optional<Uncertain> Prices::process_switch(const std::string& transport, bool polls) const {
  // An event loop has the kernel's polling code to relearn as well.
  if (polls && transport == "tcp") {
    if (const auto price = each_switch(polled_ping_pong, "tcp")) {
      return beyond_noise(*price + call("tcp") - call("polling"));
    }
  }
  for (const PingPong& own : ping_pongs) {
    if (own.transport != transport) continue;
    if (const auto price = each_switch(own.name, transport)) return beyond_noise(*price);
  }
  // Transports have differed by a factor of three, with the kernel code that each must relearn.
  for (const PingPong& other : ping_pongs) {
    if (const auto price = each_switch(other.name, other.transport)) {
      const bool deep = other.transport == "tcp" || other.transport == "unix";
      return beyond_noise(*price) *
             Uncertain::between("transport", deep ? 0.4 : 1, 1, other.transport == "tcp" ? 1 : 3);
    }
  }
  return std::nullopt;
}

std::optional<Uncertain> Prices::crowded_switch(const std::string& transport) const {
  const std::string way = transport == "tcp" ? "tcp" : "pipe";
  const auto points = costs_->sweep("branch/burst/functions=", "/switch=" + way);
  return points.empty() ? std::nullopt : each_switch(points.back().name, way);
}

std::optional<Uncertain> Prices::thread_switch() const {
  auto price = each_switch("switch/futex/peer=thread", "futex");
  if (!price) price = each_switch("switch/pipe/peer=thread", "pipe");
  return price ? std::optional(beyond_noise(*price)) : std::nullopt;
}

std::optional<Uncertain> Prices::idle_switch() const {
  // A switch from idle keeps the address space, as one from a sibling does. The ping-pongs across
  // cores would price it directly, but their time is mostly the wait for a core to wake.
  return thread_switch();
}

std::optional<Uncertain> Prices::control_change() const {
  const auto unlike = each_switch("switch/pipe/peer=thread/opted_in=one", "pipe");
  const auto alike = each_switch("switch/pipe/peer=thread", "pipe");
  if (!unlike || !alike) return std::nullopt;
  return beyond_noise(*unlike - *alike);
}

}  // namespace ktoll
