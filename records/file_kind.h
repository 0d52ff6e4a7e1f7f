#pragma once

#include <string>

#include "records/json.h"

namespace ktoll {

// What a file of ours says that it is, for choosing its reader.
struct FileKind {
  std::string kind;
};
KTOLL_JSON(FileKind);

}  // namespace ktoll
