#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "records/warning.h"

// Tables and paragraphs for a terminal of 100 columns. All text passes through `printable`.
namespace ktoll {

inline constexpr std::size_t page_columns = 100;

enum class Align { left, right };

struct Column {
  std::string title;
  Align align = Align::left;
};

class TextTable {
 public:
  explicit TextTable(std::vector<Column> columns);
  void add(const std::vector<std::string>& cells);
  // To fit the page, a long first cell takes a line of its own, and a long last one wraps.
  [[nodiscard]] std::string text() const;

 private:
  [[nodiscard]] std::vector<std::size_t> column_widths() const;

  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

// Wrapped at spaces, after `lead` and under its end. Ends in a newline.
std::string paragraph(std::string_view text, std::string_view lead = "");

// A paragraph each, led by the code.
std::string warnings_text(const Warnings& warnings);

}  // namespace ktoll
