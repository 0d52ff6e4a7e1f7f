#pragma once

#include <string>
#include <string_view>

namespace ktoll {

// With its quotes, for JSON that is too large to build as one document.
std::string json_string(std::string_view text);

}  // namespace ktoll
