#include "records/store.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "records/files.h"

namespace ktoll {

StoredRuns read_store(const std::string& folder) {
  StoredRuns stored;
  std::error_code error;
  std::filesystem::directory_iterator entries(folder, error);
  if (error && error != std::errc::no_such_file_or_directory) {
    throw BadInput(with_cause(folder, error.value()));
  }
  for (const auto& entry : entries) {
    if (entry.path().extension() != ".json" || !entry.is_regular_file(error)) continue;
    try {
      stored.runs.push_back({entry.path(), read_record<Run>(entry.path())});
    } catch (const BadInput& unreadable) {
      stored.warnings.push_back({"unreadable_file", std::string("Left out ") + unreadable.what()});
    }
  }
  std::sort(stored.runs.begin(), stored.runs.end(), [](const auto& left, const auto& right) {
    return std::tie(left.run.date, left.path) < std::tie(right.run.date, right.path);
  });
  return stored;
}

std::string dated_name(std::string_view iso_date, std::string_view label) {
  std::string name;
  for (const unsigned char letter : iso_date.substr(0, 19)) {
    if (std::isalnum(letter) != 0) name += static_cast<char>(letter);
  }
  name += '-';
  for (const unsigned char letter : label.substr(0, 60)) {
    if (std::isalnum(letter) != 0) {
      name += static_cast<char>(letter);
    } else if (!name.ends_with('-')) {
      name += '-';
    }
  }
  if (name.ends_with('-')) name.pop_back();
  return name;
}

std::string store_run(const std::string& folder, const Run& run) {
  make_folder(folder);
  const auto stem = std::filesystem::path(folder) / dated_name(run.date, run.label);
  return write_new_file(stem, "json", json_text(run));
}

}  // namespace ktoll
