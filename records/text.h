#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ktoll {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
bool contains(std::string_view text, std::string_view part);
bool holds(const std::vector<std::string>& names, std::string_view name);

// Keeps empty fields; the views point into `text`.
std::vector<std::string_view> split(std::string_view text, std::string_view separator);
// The runs between white space; the views point into `text`.
std::vector<std::string_view> split_words(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
// "a", "a and b", "a, b and c".
std::string join_as_prose(const std::vector<std::string>& parts);

// The whole text as one finite number, in any locale.
std::optional<double> parse_number(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text, int base = 10);

// One line that a terminal shows as text: control characters and invalid UTF-8 become \xNN.
std::string printable(std::string_view text);
// One word of a POSIX shell command, for commands that we print for the user to paste.
std::string shell_word(std::string_view text);

}  // namespace ktoll
