#include "records/pattern.h"

#include <array>

#include "records/error.h"

namespace ktoll {

Pattern::Pattern(const std::string& expression) {
  const int fault = ::regcomp(&compiled_, expression.c_str(), REG_EXTENDED | REG_NOSUB);
  if (fault == 0) return;
  std::array<char, 128> cause{};
  ::regerror(fault, &compiled_, cause.data(), cause.size());
  throw BadInput("'" + expression + "' is not a regular expression: " + cause.data());
}

}  // namespace ktoll
