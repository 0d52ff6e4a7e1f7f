#pragma once

#include <optional>
#include <vector>

#include "analysis/model/study_sides.h"

namespace ktoll {

// How the events for one operation differ between two profiles.
struct MixShift {
  std::string event;  // that changed most, of those frequent enough to matter
  double a = 0;
  double b = 0;
  double change = 0;  // as a fraction of a, or of b where a is 0
};
std::optional<MixShift> mix_shift(const Profile& a, const Profile& b);

// Of one side, its figures. Of two, the comparison too, with the prediction held against it.
// Throws BadInput where the sides have no case in common, or a suite is of another configuration.
Study conclude_study(const std::vector<StudySide>& sides);

}  // namespace ktoll
