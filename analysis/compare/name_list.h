#pragma once

#include <string>
#include <vector>

#include "records/text.h"
#include "records/warning.h"

namespace ktoll {

// Adds "STATEMENT: a, b, c and 7 more." unless there are no names.
inline void warn_of_names(Warnings& warnings, const std::string& code,
                          std::vector<std::string> names, const std::string& statement) {
  constexpr std::size_t most_named = 4;
  if (names.empty()) return;
  if (const std::size_t count = names.size(); count > most_named) {
    names.resize(most_named);
    names.back() = std::to_string(count - most_named + 1) + " more";
  }
  warn_once(warnings, {code, statement + ": " + join_as_prose(names) + "."});
}

}  // namespace ktoll
