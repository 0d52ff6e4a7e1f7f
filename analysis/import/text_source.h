#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace ktoll {

inline constexpr std::size_t max_line_bytes = std::size_t{1} << 20U;

// Valid until the next line is read.
struct Line {
  std::string_view raw;
  // Trimmed, and without colours or what a container's log puts in front.
  std::string_view text;
  std::size_t number = 0;
  bool ended = true;  // by a newline
};

// A stream in UTF-8 or UTF-16 as UTF-8, a block at a time, within the limits on input.
class TextSource {
 public:
  explicit TextSource(std::istream& stream);

  // The first block, before anything else is read.
  [[nodiscard]] std::string_view head() const { return text_; }
  // Lines end in \n, \r\n or a bare \r.
  std::optional<Line> next_line();
  std::string whole_json();

 private:
  enum class Encoding { utf8, utf16_little, utf16_big };

  void read_bytes();
  void settle_encoding();
  void decode();
  bool read_more();
  std::size_t find_line_end();

  std::istream* stream_;
  Encoding encoding_ = Encoding::utf8;
  std::size_t known_size_ = 0;  // 0 for a pipe
  std::size_t bytes_read_ = 0;
  std::string bytes_;  // not yet decoded
  std::string text_;
  std::size_t line_start_ = 0;
  std::size_t next_newline_ = 0;  // remembered, so that lines ended by \r cost no second search
  std::size_t lines_ = 0;
  std::string respaced_;
  std::string uncoloured_;
};

// For a cell that an old spreadsheet wrote: text that is not UTF-8 is taken as Latin-1.
std::string as_utf8(std::string_view text);

}  // namespace ktoll
