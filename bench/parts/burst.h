#pragma once

#include <cstdint>

// A stand-in for the code that a server runs between two waits: many distinct small functions,
// each called once from a place of its own. A warm predictor gets every branch right.
namespace ktoll {

inline constexpr std::uint64_t most_burst_functions = 8192;
// For each function, with its call site: a call (one in four indirect), a return, and four
// conditional branches.
inline constexpr int burst_branches = 6;
inline constexpr int burst_code_bytes = 80;

// Calls the first so many functions, and returns how many ran.
extern "C" std::uint64_t ktoll_burst(std::uint64_t functions);

}  // namespace ktoll
