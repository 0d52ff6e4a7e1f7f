#pragma once

#include <string>
#include <vector>

#include "analysis/compare/compare.h"
#include "analysis/import/import.h"

// What a command's arguments name. Every error names the file.
namespace ktoll {

Imported load_input(const std::string& path, Prefer prefer = Prefer::observation);
// The same for what was read from a pipe.
Imported load_input_text(const std::string& path, const std::string& text);

// Whether an argument names stored runs, and no file or folder.
bool is_label(const std::string& argument);
Warning duplicate_warning(const std::string& path, const std::string& first_path);

// Ours, or another tool's counts.
Profile load_profile(const std::string& path);

// Each argument is a file, a folder of files or a stored label (`label:NAME` where a path has the
// same name). It gives one side, unless its files name several, as a CSV does. What stands in a
// subfolder is marked with it, so that it is matched and never pooled.
std::vector<Side> load_sides(const std::vector<std::string>& arguments,
                             const std::string& results_folder);

}  // namespace ktoll
