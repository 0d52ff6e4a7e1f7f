#pragma once

#include <string>
#include <string_view>

namespace ktoll {

// What Google Benchmark and memtier_benchmark write, as JSON: a bare NaN, inf or percentage becomes
// null, and a program's own output around the document or between its rows is blanked.
std::string as_strict_json(std::string_view text);

// Where Google Benchmark's document starts after a program's own output, or npos.
std::size_t find_benchmark_document(std::string_view text);

}  // namespace ktoll
