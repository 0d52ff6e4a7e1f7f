#pragma once

#include <string>
#include <string_view>
#include <vector>

// A TOML document as plain values that remember their place, without toml++'s heavy header.
namespace ktoll {

struct TomlValue {
  enum class Type { text, number, boolean, list, table };

  Type type = Type::table;
  std::string place;             // "FILE:LINE:COLUMN"
  std::string key;               // in its table
  std::string text;              // a number and a boolean too
  std::vector<TomlValue> items;  // of a list or a table, in the order written

  // Throws BadInput: "PLACE: KEY CAUSE".
  [[noreturn]] void refuse(const std::string& cause) const;
};

// Throws BadInput with the file, the place and the cause.
TomlValue parse_toml(std::string_view text, const std::string& file);

}  // namespace ktoll
