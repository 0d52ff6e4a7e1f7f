#pragma once

#include <cstring>
#include <functional>
#include <string>
#include <type_traits>

// For work that changes a process for good, such as a seccomp filter or a mount namespace.
namespace ktoll {

// Runs `work` in a forked child, and returns its bytes or throws its Error.
std::string call_in_child(const std::function<std::string()>& work);

template <class Work>
auto value_from_child(Work work) {
  using Value = decltype(work());
  static_assert(std::is_trivially_copyable_v<Value>);
  const std::string bytes = call_in_child([&] {
    const Value value = work();
    return std::string(reinterpret_cast<const char*>(&value), sizeof value);
  });
  Value value{};
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

}  // namespace ktoll
