#pragma once

#include <string>

#include "analysis/import/import.h"

namespace ktoll {

// What a file was taken for, its figures, and its warnings.
std::string imported_text(const Imported& imported);

}  // namespace ktoll
