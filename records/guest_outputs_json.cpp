#include "records/guest_outputs.h"
#include "records/json_fields.h"

namespace ktoll {

KTOLL_JSON_FIELDS(GuestOutput, label, folder)
KTOLL_JSON_FIELDS(GuestOutputs, emulated, boots)

}  // namespace ktoll
