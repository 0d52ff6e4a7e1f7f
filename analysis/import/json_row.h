#pragma once

#include <map>
#include <optional>
#include <string>

namespace ktoll {

// The plain members of one JSON object.
struct JsonRow {
  std::map<std::string, std::string> words;  // with "true" and "false"
  std::map<std::string, double> numbers;

  // Empty where it is absent.
  [[nodiscard]] std::string word(const std::string& key) const {
    const auto found = words.find(key);
    return found == words.end() ? "" : found->second;
  }
  [[nodiscard]] std::optional<double> number(const std::string& key) const {
    const auto found = numbers.find(key);
    return found == numbers.end() ? std::nullopt : std::optional(found->second);
  }
};

}  // namespace ktoll
