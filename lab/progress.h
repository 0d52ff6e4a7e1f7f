#pragma once

#include <functional>
#include <string_view>

#include "records/warning.h"

namespace ktoll {

// How an experiment talks to the user while it runs.
struct Progress {
  std::function<void(double fraction_done, std::string_view doing)> advance = [](auto, auto) {};
  std::function<void(const Warning&)> warn = [](const auto&) {};
};

}  // namespace ktoll
