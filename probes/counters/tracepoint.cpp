#include "probes/counters/tracepoint.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "probes/os/descriptor.h"
#include "records/text.h"

namespace ktoll {
namespace {

struct TracingMount {
  const char* type;
  const char* place;
  const char* events;
};

// Before Linux 4.1 the events were part of debugfs.
constexpr std::array tracing_mounts{
    TracingMount{"tracefs", "/sys/kernel/tracing", "/sys/kernel/tracing/events/"},
    TracingMount{"debugfs", "/sys/kernel/debug", "/sys/kernel/debug/tracing/events/"},
};

// Until both calls have succeeded, a mount could spread to the host.
bool leave_host_mounts() {
  return ::unshare(CLONE_NEWNS) == 0 &&
         ::mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

[[noreturn]] void send_from_private_mount(const std::string& path, const Descriptor& output) {
  if (!leave_host_mounts()) ::_exit(1);
  for (const TracingMount& tracing : tracing_mounts) {
    if (::mount("none", tracing.place, tracing.type, 0, nullptr) != 0) continue;
    const std::string text = read_kernel_file(tracing.events + path).value_or("");
    ::_exit(::write(output.get(), text.data(), text.size()) < 0 ? 1 : 0);
  }
  ::_exit(1);
}

std::optional<std::string> read_through_child(const std::string& path) {
  Pipe pipe;
  const pid_t child = checked(::fork(), "fork");
  if (child == 0) send_from_private_mount(path, pipe.writer);
  pipe.writer.close();
  std::string text;
  std::array<char, 4096> block{};
  ssize_t size = 0;
  while ((size = TEMP_FAILURE_RETRY(::read(pipe.reader.get(), block.data(), block.size()))) > 0) {
    text.append(block.data(), static_cast<std::size_t>(size));
  }
  TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace

std::optional<std::string> read_tracepoint_file(const std::string& path) {
  for (const TracingMount& tracing : tracing_mounts) {
    if (::access(tracing.events, X_OK) == 0) return read_kernel_file(tracing.events + path);
  }
  return ::geteuid() == 0 ? read_through_child(path) : std::nullopt;
}

std::optional<std::uint64_t> tracepoint_id(const std::string& name) {
  const auto id = parse_integer(read_tracepoint_file(name + "/id").value_or(""));
  return id ? std::optional(static_cast<std::uint64_t>(*id)) : std::nullopt;
}

}  // namespace ktoll
