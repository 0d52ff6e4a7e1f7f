#pragma once

#include "records/host.h"

namespace ktoll {

// What makes figures from this host noisy or easy to misread, each with what to do about it.
Warnings advice_for(const Host& host);

}  // namespace ktoll
