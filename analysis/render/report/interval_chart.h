#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/render/report/axis.h"
#include "analysis/render/report/html.h"

// A line for each figure: its name, a mark with its interval, and the numbers.
namespace ktoll {

struct IntervalLine {
  std::string name;
  std::string hint;    // shown on pointing at the name
  std::string detail;  // under the name
  std::string figure;
  std::string under_figure;
  std::string tone;  // a class of the style sheet: worse, better, unresolved, plain or predicted
  std::optional<double> value;
  std::optional<double> low;
  std::optional<double> high;
  bool as_bar = false;  // from the origin
  Sample ticks_above;
  Sample ticks_below;
  Html footnote;
  std::string metric;  // where it is not a time
  std::string word;    // after the figure
};

struct IntervalScale {
  Axis axis;
  std::optional<double> origin;
  std::optional<std::pair<double, double>> band;  // shaded on every line
};

// All that an axis for these lines must hold.
Sample values_and_bounds(const std::vector<IntervalLine>& lines);

Html interval_chart(const std::vector<IntervalLine>& lines, const IntervalScale& scale);

}  // namespace ktoll
