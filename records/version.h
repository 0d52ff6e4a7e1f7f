#pragma once

#include <string_view>

namespace ktoll {

std::string_view version();

}  // namespace ktoll
