#include "probes/os/programs.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "records/error.h"
#include "records/text.h"

namespace ktoll {
namespace {

bool is_executable_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::optional<std::string> find_program(const std::string& name) {
  if (contains(name, "/")) return is_executable_file(name) ? std::optional(name) : std::nullopt;
  const char* search_path = std::getenv("PATH");
  for (const auto folder : split(search_path != nullptr ? search_path : "/usr/bin:/bin", ":")) {
    const auto path = std::filesystem::path(folder.empty() ? "." : folder) / name;
    if (is_executable_file(path)) return path;
  }
  return std::nullopt;
}

void replace_process(const Arguments& arguments) {
  if (arguments.empty()) throw BadInput("the command to run is empty");
  Arguments words = arguments;
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  ::execvp(pointers[0], pointers.data());
  throw HostCannot(with_cause("cannot start " + words[0], errno));
}

std::string own_program_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

Arguments own_program(std::string_view name) {
  const auto path = std::filesystem::path(own_program_folder()) / name;
  if (!is_executable_file(path)) {
    throw HostCannot(path.string() + " is missing; build or install ktoll again");
  }
  return {path};
}

std::optional<std::string> own_checkout() {
  std::error_code ignored;
  const std::filesystem::path folder = own_program_folder();
  const bool in_build_folder = std::filesystem::exists(folder / "meson-info", ignored);
  const auto checkout = folder.parent_path();
  if (in_build_folder && std::filesystem::exists(checkout / "records/run.h", ignored)) {
    return checkout;
  }
  return std::nullopt;
}

}  // namespace ktoll
