#pragma once

#include <string>

#include "records/benchmark.h"

namespace ktoll {

// A table for each group of a family's benchmarks that should feel the same mitigations.
std::string catalogue_text(const Catalogue& catalogue);

}  // namespace ktoll
