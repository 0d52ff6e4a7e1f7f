#pragma once

#include <map>
#include <string>
#include <vector>

namespace ktoll {

// ktoll's programs with all that they need to run where there is no C library: what a bundle and
// a guest are both made of.
class ProgramSet {
 public:
  using Files = std::map<std::string, std::string>;  // each file's path on this host, by name

  // The programs come from `program_folder`. Libraries are sought there, then in
  // `library_folders`, then in the system's. Throws HostCannot where one is missing.
  ProgramSet(const std::string& program_folder, std::vector<std::string> library_folders);

  // Adds the libraries of another file, if it is a program or a library.
  void add_libraries_of(const std::string& path);

  [[nodiscard]] const std::string& architecture() const { return architecture_; }
  [[nodiscard]] const Files& programs() const { return programs_; }
  // With the loader.
  [[nodiscard]] const Files& libraries() const { return libraries_; }

 private:
  [[nodiscard]] std::string find_library(const std::string& name, std::vector<std::string> folders,
                                         const std::string& needed_by) const;

  std::string architecture_;
  std::vector<std::string> library_folders_;
  Files programs_;
  Files libraries_;
};

}  // namespace ktoll
