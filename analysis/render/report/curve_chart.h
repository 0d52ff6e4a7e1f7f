#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/render/report/axis.h"
#include "analysis/render/report/html.h"

namespace ktoll {

struct CurvePoint {
  double x = 0;
  double y = 0;
  std::optional<double> low;
  std::optional<double> high;

  [[nodiscard]] bool may_be_zero() const { return low && high && *low <= 0 && *high >= 0; }
};

struct ChartCurve {
  std::string name;
  std::vector<CurvePoint> points;  // from left to right
  bool calculated = false;         // drawn with no marks, since no point of it was measured
};

// An upright line, such as where a workload stands.
struct Landmark {
  double x = 0;
  std::string name;
};

struct CurveChart {
  std::string x_title;
  std::string y_title;
  TickText x_text = short_count;
  TickText y_text = short_count;
  double least_y_reach = 0;  // so that noise is not blown up into a trend
  std::vector<ChartCurve> curves;
  std::vector<Landmark> landmarks;
  // By default logarithmic and linear, and made to fit.
  std::optional<Axis> x_axis;
  std::optional<Axis> y_axis;
};

// Places are percentages, so the text keeps its size at any width. Nothing where no curve has two
// points.
Html curve_chart(CurveChart chart);

}  // namespace ktoll
