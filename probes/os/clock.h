#pragma once

#include <string>

namespace ktoll {

// Seconds since some moment of this boot.
double monotonic_seconds();
// The present in UTC, as ISO 8601.
std::string iso_date_now();

}  // namespace ktoll
