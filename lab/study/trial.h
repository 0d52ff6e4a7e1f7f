#pragma once

#include "lab/study/server.h"
#include "records/observation.h"

namespace ktoll {

// How much load to ask of the generator; the recipe's command uses the one or the other.
struct TrialSize {
  double seconds = 0;
  double operations = 0;
  int number = 0;              // differs between trials, and not between the two of a pair
  double operations_done = 0;  // by this server's earlier trials
};

struct Trial {
  ObservedRun observed;
  double seconds = 0;                 // of load, without the generator's start where it says so
  std::optional<double> rate;         // of the generator's own operations
  std::optional<double> operations;   // the recipe's, which `count` may define otherwise
  std::optional<double> cpu_seconds;  // the server's
  Warnings warnings;
};

// Is handed the part of a trial that loads the server, and must call it once.
using Around = std::function<void(const std::function<void()>&)>;

// Runs the load generator once and reads what it and the server report. `around` may be empty.
// Throws Failed.
Trial run_trial(const DriveRecipe& drive, Server& server, const TrialSize& size,
                const CpuList& client_cpus, const Around& around);

}  // namespace ktoll
