#include "records/error.h"

#include <system_error>

namespace ktoll {

std::string with_cause(std::string_view what, int error_number) {
  return std::string(what) + ": " + std::generic_category().message(error_number);
}

}  // namespace ktoll
