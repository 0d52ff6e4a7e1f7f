#include <algorithm>
#include <array>

#include "analysis/render/comparison_text.h"
#include "analysis/render/report/sections.h"

namespace ktoll {

Html key_figures(const Experiment& experiment) {
  constexpr std::array<std::pair<const char*, const char*>, 4> shown{{
      {"syscall/getpid", "System call"},
      {"switch/pipe/peer=process", "Process round trip"},
      {"fault/anon", "Page fault"},
      {"control/alu", "Control: no kernel"},
  }};
  if (!experiment.comparison || experiment.comparison->sides.size() != 1) return {};
  Html tiles;
  for (const auto& [name, title] : shown) {
    for (const Row& row : experiment.comparison->rows) {
      if (row.name != name || row.metric != time_metric || !row.ratio) continue;
      tiles += html(
          R"(<div class="tile {}"><span>{}</span><b>{}</b> <i>{}</i> <i>{}</i><span>{} → {}</span>{}</div>)",
          name_of(row.verdict), title, ratio_text(*row.ratio),
          verdict_word(row) + (row.ratio_low ? "," : ""), interval_text(row),
          figure_text(row, row.a), figure_text(row, row.b), badge(caveat_of(experiment)));
    }
  }
  return tiles.empty() ? tiles : html(R"(<div class="tiles">{}</div>)", tiles);
}

Html sides_section(const Experiment& experiment) {
  const Html common = table(common_ground_grid(experiment));
  if (side_summaries(experiment).size() == 1) return section("The host", common);
  Html differences = table(differences_grid(experiment));
  if (differences.empty()) {
    differences = html(
        "<p>{}</p>", common.empty() ? "These files do not record their mitigations, kernel or CPU."
                                    : "Nothing that the kernel reports.");
  }
  return section("What differs between the sides",
                 differences + folded(html("The same on every side"), common, false));
}

}  // namespace ktoll
