#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "probes/os/child.h"
#include "records/profile.h"

namespace ktoll {

class Recording;

// A process with all its threads and descendants, or else a cgroup with those below it.
struct ProfileTarget {
  pid_t pid = 0;
  std::string cgroup;  // its folder
};

struct ProfileOptions {
  bool exact = false;  // trace throughout, not in short windows
  // On each CPU. More shows the code footprint sooner, and each sample costs an interrupt.
  std::optional<int> code_samples_per_second;
  // What the caller put the target under, since a toll cannot be seen from outside.
  std::optional<Setting> setting;
};

// Counts from its construction until `finish`, on a thread of its own. It only ever observes.
class Profiler {
 public:
  // Throws BadInput where there is no such target. Without privilege it gives what /proc has.
  explicit Profiler(const ProfileTarget& target, const ProfileOptions& options = {});
  ~Profiler();

  [[nodiscard]] bool target_ended() const;
  // Call it once, while the target is still alive if you can. The caller fills in `operations`.
  Profile finish();

 private:
  std::unique_ptr<Recording> recording_;
};

// Both return what they have at Ctrl-C. The first leaves its target alone, and the second ends a
// command that outlives the time. They throw as Profiler and Child do.
Profile profile_target(const ProfileTarget& target, const ProfileOptions& options, double seconds);
Profile profile_command(const Arguments& command, const ProfileOptions& options,
                        std::optional<double> seconds);

}  // namespace ktoll
