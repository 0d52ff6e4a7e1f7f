#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "records/json.h"

namespace ktoll {

// What one process can turn on for itself and its children.
struct Setting {
  bool ibpb = false;
  bool ssbd = false;
  std::optional<double> toll_ns;          // asked for
  std::optional<double> toll_reached_ns;  // measured once the filter was in place
};
KTOLL_JSON(Setting);

// "none", or a comma list of ibpb, ssbd and toll=DURATION.
Setting parse_setting(std::string_view text);
// One spelling for each setting, which parse_setting reads back.
std::string name_of(const Setting& setting);

}  // namespace ktoll
