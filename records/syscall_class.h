#pragma once

#include <string_view>

namespace ktoll {

// The count_key of a system call's class, by its name on any architecture.
const char* syscall_class(std::string_view name);

}  // namespace ktoll
