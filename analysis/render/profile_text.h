#pragma once

#include <string>

#include "records/profile.h"

namespace ktoll {

// For any profile, ours or imported: what is unknown is left out.
std::string profile_text(const Profile& profile);

}  // namespace ktoll
