#include "records/json_fields.h"
#include "records/profile.h"

namespace ktoll {

KTOLL_JSON_FILE(Profile, "profile", 1, format, target, seconds, cpu_seconds, operations, counts,
                host, setting, warnings)

}  // namespace ktoll
