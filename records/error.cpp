#include "records/error.h"

#include <system_error>

namespace ktoll {

void throw_error(ExitCode code, const std::string& message) {
  if (code == ExitCode::bad_input) throw BadInput(message);
  if (code == ExitCode::host_cannot) throw HostCannot(message);
  throw Failed(message);
}

std::string with_cause(std::string_view what, int error_number) {
  return std::string(what) + ": " + std::generic_category().message(error_number);
}

}  // namespace ktoll
