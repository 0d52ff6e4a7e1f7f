#pragma once

#include <string>

#include "records/explanation.h"

namespace ktoll {

// The answer in one or two sentences, unwrapped.
std::string explanation_headline(const Explanation& explanation);

// A term's name for people: "branch-predictor refill".
std::string term_title(const std::string& name);

// Sentences for a ticket: the answer, the terms from the largest, remedies, and the warnings.
std::string explanation_text(const Explanation& explanation);

}  // namespace ktoll
