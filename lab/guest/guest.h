#pragma once

#include <string>
#include <vector>

#include "lab/guest/console.h"
#include "lab/guest/machine.h"
#include "lab/guest/program_set.h"
#include "probes/os/temporary_folder.h"

namespace ktoll {

struct GuestOptions {
  MachineOptions machine;
  std::string bundle;                // unpacked; empty is this program's own folder
  std::vector<std::string> carried;  // as write_guest_root takes them
  Arguments command;
  double timeout_seconds = 1800;  // for each boot
};

struct GuestResult {
  int exit_code = 0;
  GuestFiles files;
  std::string last_error;  // the command's last line on standard error
  std::string console_tail;
};

// A kernel and a root that runs one command, to be booted any number of times.
class Guest {
 public:
  // Throws BadInput or HostCannot for whatever can be seen to be wrong before booting.
  explicit Guest(const GuestOptions& options);

  [[nodiscard]] bool emulated() const { return machine_.emulated(); }
  // Throws where the guest hangs, panics or does not start, with the end of its console.
  [[nodiscard]] GuestResult boot(const std::string& boot_arguments) const;

 private:
  Guest(const GuestOptions& options, ProgramSet programs);
  [[noreturn]] void throw_stalled(const ConsoleReader& console, bool out_of_time) const;

  Machine machine_;
  double timeout_seconds_;
  TemporaryFolder folder_;
};

}  // namespace ktoll
