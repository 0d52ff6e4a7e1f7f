#include "analysis/render/report/html.h"

#include <algorithm>

#include "records/text.h"

namespace ktoll {

std::string html_piece(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '<':
        escaped += "&lt;";
        break;
      case '>':
        escaped += "&gt;";
        break;
      case '&':
        escaped += "&amp;";
        break;
      case '"':
        escaped += "&quot;";
        break;
      default:
        escaped += letter;
    }
  }
  return escaped;
}

std::string html_piece(double number) { return fmt::format("{:.1f}", number); }

Html breakable(std::string_view name) {
  std::string text;
  for (const char letter : html_piece(name))
    text += letter == '/' ? "/<wbr>" : std::string(1, letter);
  return {text};
}

Html badge(const std::string& caveat) {
  return caveat.empty() ? Html{} : html(R"( <span class="badge">{}</span>)", caveat);
}

Html section(const std::string& title, const Html& content) {
  return content.empty() ? Html{} : html("<section><h2>{}</h2>\n{}</section>\n", title, content);
}

Html figure(const std::string& title, const std::string& caveat, const Html& content,
            const std::string& caption) {
  if (content.empty()) return {};
  return html("<figure><h3>{}{}</h3>\n{}<figcaption>{}</figcaption></figure>\n", title,
              badge(caveat), content, caption);
}

Html folded(const Html& summary, const Html& content, bool open) {
  if (content.empty()) return {};
  return html("<details{}><summary>{}</summary>\n{}</details>\n", open ? " open" : "", summary,
              content);
}

Html table(const Grid& grid) {
  if (grid.rows.empty()) return {};
  const auto align = [&](std::size_t column) {
    return grid.columns[column].align == Align::right ? html(R"( class="number")") : Html{};
  };
  Html head;
  if (!grid.columns.back().title.empty()) {
    for (std::size_t column = 0; column < grid.columns.size(); ++column) {
      head += html("<th{}>{}</th>", align(column), grid.columns[column].title);
    }
    head = html("<thead><tr>{}</tr></thead>", head);
  }
  Html body;
  for (const auto& row : grid.rows) {
    body += html(R"(<tr><th scope="row">{}</th>)", breakable(row[0]));
    for (std::size_t column = 1; column < row.size(); ++column) {
      body += html("<td{}>{}</td>", align(column), row[column]);
    }
    body += html("</tr>\n");
  }
  return html(R"(<div class="scroll" tabindex="0"><table>{}<tbody>{}</tbody></table></div>)", head,
              body);
}

Html bullets(const std::vector<std::string>& items) {
  Html list;
  for (const std::string& item : items) list += html("<li>{}</li>\n", item);
  return list.empty() ? list : html("<ul>{}</ul>\n", list);
}

Html warning_list(const Warnings& warnings) {
  Html list;
  for (const Warning& warning : warnings) {
    list += html("<li><code>{}</code> {}</li>\n", warning.code, warning.message);
  }
  return list.empty() ? list : html(R"(<ul class="warnings">{}</ul>)", list);
}

}  // namespace ktoll
