#pragma once

#include <map>
#include <string>
#include <string_view>

#include "analysis/import/import.h"

namespace ktoll {

// Whether a file that starts so is one JSON document, rather than a log of JSON lines.
bool starts_json_document(std::string_view head);

// One of our files, or Google Benchmark's or memtier_benchmark's.
Imported import_json(std::string_view text);

// An object's strings and numbers as text. Throws BadInput.
std::map<std::string, std::string> json_members(std::string_view object);

}  // namespace ktoll
