#pragma once

#include <string>

#include "records/warning.h"

namespace ktoll {

// What `ktoll report` and `ktoll export -o` say of the file that they wrote.
struct WrittenFile {
  std::string path;
  std::string finding;
  Warnings warnings;
};
KTOLL_JSON(WrittenFile);

}  // namespace ktoll
