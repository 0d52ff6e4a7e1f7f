#pragma once

#include <regex.h>

#include <string>

namespace ktoll {

// A user's POSIX extended regular expression. The empty one is found in everything.
class Pattern {
 public:
  // Throws BadInput.
  explicit Pattern(const std::string& expression);
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern() { ::regfree(&compiled_); }

  [[nodiscard]] bool found_in(const std::string& text) const {
    return ::regexec(&compiled_, text.c_str(), 0, nullptr, 0) == 0;
  }

 private:
  regex_t compiled_{};
};

}  // namespace ktoll
