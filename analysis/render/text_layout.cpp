#include "analysis/render/text_layout.h"

#include <algorithm>
#include <utility>

#include "records/text.h"

namespace ktoll {
namespace {

constexpr std::size_t least_wrapped_width = 24;

std::size_t shown_width(std::string_view text) {
  return static_cast<std::size_t>(std::count_if(
      text.begin(), text.end(), [](unsigned char byte) { return (byte & 0xc0U) != 0x80; }));
}

}  // namespace

TextTable::TextTable(std::vector<Column> columns) : columns_(std::move(columns)) {
  std::vector<std::string> titles;
  titles.reserve(columns_.size());
  for (const Column& column : columns_) titles.push_back(column.title);
  if (!join(titles, "").empty()) add(titles);
}

void TextTable::add(const std::vector<std::string>& cells) {
  auto& row = rows_.emplace_back(columns_.size());
  for (std::size_t at = 0; at < std::min(cells.size(), row.size()); ++at) {
    row[at] = printable(cells[at]);
  }
}

std::vector<std::size_t> TextTable::column_widths() const {
  std::vector<std::size_t> widths(columns_.size());
  for (const auto& row : rows_) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      // One huge cell must not pad every other row.
      widths[at] = std::min(std::max(widths[at], shown_width(row[at])), page_columns);
    }
  }
  std::size_t needed = std::min(widths.back(), least_wrapped_width);
  for (std::size_t at = 0; at + 1 < widths.size(); ++at) needed += widths[at] + 2;
  if (needed > page_columns && widths[0] > least_wrapped_width) {
    widths[0] -= std::min(needed - page_columns, widths[0] - least_wrapped_width);
  }
  return widths;
}

std::string TextTable::text() const {
  const std::vector<std::size_t> widths = column_widths();
  std::string text;
  for (auto row : rows_) {
    if (row.size() > 1 && shown_width(row[0]) > widths[0]) text += std::exchange(row[0], "") + '\n';
    std::string line;
    for (std::size_t at = 0; at < row.size(); ++at) {
      const std::size_t width = shown_width(row[at]);
      const std::string padding(widths[at] - std::min(widths[at], width), ' ');
      const std::size_t used = shown_width(line);
      if (at + 1 == row.size() && used + width > page_columns &&
          used + least_wrapped_width <= page_columns) {
        line = paragraph(row[at], line);
      } else {
        line += (columns_[at].align == Align::left ? row[at] + padding : padding + row[at]) + "  ";
      }
    }
    text += line.substr(0, line.find_last_not_of(" \n") + 1) + '\n';
  }
  return text;
}

std::string paragraph(std::string_view text, std::string_view lead) {
  const std::string shown = printable(text);
  std::string wrapped = printable(lead);
  const std::size_t indent = shown_width(wrapped);
  std::size_t column = indent;
  for (const auto word : split_words(shown)) {
    if (column > indent && column + 1 + shown_width(word) > page_columns) {
      wrapped += '\n' + std::string(indent, ' ');
      column = indent;
    } else if (column > indent) {
      wrapped += ' ';
      ++column;
    }
    wrapped += word;
    column += shown_width(word);
  }
  return wrapped + '\n';
}

std::string warnings_text(const Warnings& warnings) {
  std::string text;
  for (const Warning& warning : warnings) {
    text += paragraph("[" + warning.code + "] " + warning.message, "! ");
  }
  return text;
}

}  // namespace ktoll
