#include "analysis/render/report/interval_chart.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace ktoll {
namespace {

// Upright strokes, in a box 100 wide and 30 high. Those that would coincide are drawn once.
Html strokes(const char* style, const Sample& values, const Axis& axis, double top, double length) {
  std::set<long> places;
  for (const double value : values) {
    if (axis.holds(value)) places.insert(std::lround(axis.place(value) * 5));
  }
  std::string path;
  for (const long place : places) {
    path += fmt::format("M{:g} {:g}v{:g}", static_cast<double>(place) / 5, top, length);
  }
  return path.empty() ? Html{} : html(R"(<path class="{}" d="{}"/>)", style, path);
}

Html backdrop(const IntervalScale& scale) {
  Html marks;
  if (scale.band) {
    const double left = scale.axis.place(scale.band->first);
    marks += html(R"(<rect class="band" x="{}" width="{}" height="30"/>)", left,
                  scale.axis.place(scale.band->second) - left);
  }
  Sample ticks;
  for (const Tick& tick : scale.axis.ticks) ticks.push_back(tick.value);
  marks += strokes("grid", ticks, scale.axis, 0, 30);
  return scale.origin ? marks + strokes("origin", {*scale.origin}, scale.axis, 0, 30) : marks;
}

// The ends of an interval are closed, unless it runs on beyond the axis.
Html mark(const IntervalLine& line, const IntervalScale& scale) {
  const Axis& axis = scale.axis;
  Html marks;
  if (line.value && line.as_bar) {
    const double origin = axis.place(scale.origin.value_or(axis.low));
    const double end = axis.place(*line.value);
    marks += html(R"(<rect class="bar" x="{}" y="8" width="{}" height="14"/>)",
                  std::min(origin, end), std::abs(end - origin));
  }
  if (!line.low || !line.high) return marks;
  return marks +
         html(R"(<path class="span" d="M{} 15H{}"/>)", axis.place(*line.low),
              axis.place(*line.high)) +
         strokes("span", {*line.low, *line.high}, axis, 12, 6);
}

Html plot(const IntervalLine& line, const IntervalScale& scale, const Html& behind) {
  const Html rounds = strokes("rounds-a", line.ticks_above, scale.axis, 3, 6) +
                      strokes("rounds-b", line.ticks_below, scale.axis, 21, 6);
  const Html dot = line.value && !line.as_bar
                       ? html(R"(<circle cx="{}%" cy="50%" r="4"/>)", scale.axis.place(*line.value))
                       : Html{};
  return html(R"(<div class="plot"><svg aria-hidden="true"><svg viewBox="0 0 100 30" )"
              R"(preserveAspectRatio="none">{}{}{}</svg>{}</svg></div>)",
              behind, rounds, mark(line, scale), dot);
}

}  // namespace

Sample values_and_bounds(const std::vector<IntervalLine>& lines) {
  Sample values;
  for (const IntervalLine& line : lines) {
    for (const auto& value : {line.value, line.low, line.high}) {
      if (value) values.push_back(*value);
    }
  }
  return values;
}

Html interval_chart(const std::vector<IntervalLine>& lines, const IntervalScale& scale) {
  if (lines.empty()) return {};
  Html labels;
  for (const Tick& tick : scale.axis.ticks) {
    labels += html(R"(<span style="left:{}%">{}</span>)", scale.axis.place(tick.value), tick.label);
  }
  Html chart = html(R"(<div class="line scale"><div class="plot">{}</div></div>)", labels);
  const Html behind = backdrop(scale);
  for (const IntervalLine& line : lines) {
    chart += html(
        R"(<div class="line {}"><div class="name" title="{}">{}</div><div class="detail">{}</div>{})"
        R"(<div class="figure">{} <i>{}</i></div><div class="range">{}</div>{}</div>)"
        "\n",
        line.tone, line.hint, breakable(line.name), line.detail, plot(line, scale, behind),
        line.figure, line.word, line.under_figure,
        line.footnote.empty() ? Html{} : html(R"(<div class="footnote">{}</div>)", line.footnote));
  }
  return html(R"(<div class="lines">{}</div>)", chart);
}

}  // namespace ktoll
