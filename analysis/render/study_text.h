#pragma once

#include <string>

#include "records/study.h"

namespace ktoll {

// "+30% (+25% to +36%)".
std::string increase_text(const CpuIncrease& increase);

// The title, with what the server stands in for.
std::string study_heading(const StudySubject& subject);

// The prediction beside the measurement, each case's figures and events, and the warnings.
std::string study_text(const Study& study);

}  // namespace ktoll
