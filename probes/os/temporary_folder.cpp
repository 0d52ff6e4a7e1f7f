#include "probes/os/temporary_folder.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "records/error.h"

namespace ktoll {

std::string system_temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

TemporaryFolder::TemporaryFolder(const std::string& parent) {
  const std::string within = parent.empty() ? system_temporary_folder() : parent;
  path_ = std::filesystem::absolute(within) / "ktoll-XXXXXX";
  if (::mkdtemp(path_.data()) == nullptr) {
    throw HostCannot(with_cause("cannot make a temporary folder in " + within, errno) +
                     "; set TMPDIR to a writable folder");
  }
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace ktoll
