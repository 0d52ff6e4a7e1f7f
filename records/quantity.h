#pragma once

#include <string_view>

// Quantities as users type them. Each throws BadInput where the unit is missing.
namespace ktoll {

// "30%" is 0.3.
double parse_percentage(std::string_view text);
// "500ns", "2us", "2µs", "1.5ms", "10s", "2min"; never negative.
double parse_duration_ns(std::string_view text);

}  // namespace ktoll
