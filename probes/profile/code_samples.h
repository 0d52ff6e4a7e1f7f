#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "records/profile.h"

namespace ktoll {

// Where the instruction pointer was found. No address leaves it, only counts.
class CodeSamples {
 public:
  void add(std::uint64_t address) { ++hits_by_line_[address / 64]; }
  // Nothing where the samples are too few to say anything.
  [[nodiscard]] std::optional<CodeFootprint> footprint() const;

 private:
  std::unordered_map<std::uint64_t, double> hits_by_line_;
};

}  // namespace ktoll
