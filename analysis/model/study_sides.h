#pragma once

#include <vector>

#include "records/study.h"

// Which measurements belong together in a study.
namespace ktoll {

// All that was measured of one configuration.
struct StudySide {
  std::vector<StudyTrials> sittings;  // at least one; the first is the latest
  std::vector<Run> suite;             // none: nothing is predicted
};

// What the trials were taken under, as a run with a round for each case, so that it can be told
// from other configurations as runs are.
Run configuration_of(const StudyTrials& trials);

bool is_same_state(const StudyTrials& one, const StudyTrials& other);

// The case of that name and with those parameters, or null.
const CaseTrials* same_case_in(const StudyTrials& trials, const CaseTrials& wanted);

// `latest` with the stored studies that repeat it, and those of one other mitigation state of its
// host if there is one; the less mitigated side comes first. Each of `stored` has one sitting.
std::vector<StudySide> sides_to_compare(const StudySide& latest, std::vector<StudySide> stored);

// Throws BadInput unless the suite was run under the same mitigations and setting.
void check_suite_fits(const Run& suite, const Host& host, const Setting& setting);

}  // namespace ktoll
