#pragma once

#include <optional>
#include <string>

#include "probes/os/affinity.h"
#include "probes/os/child.h"

namespace ktoll {

struct MachineOptions {
  std::string kernel;  // its file
  std::string accel = "kvm";
  std::string cpu;    // QEMU's model; empty is the host's, or an old server's under tcg
  CpuList host_cpus;  // the guest gets one CPU for each; empty is any two
  int memory_mib = 2048;
};

// A virtual machine that this host has been seen to have the means for.
class Machine {
 public:
  // Throws BadInput or HostCannot.
  Machine(MachineOptions options, const std::string& architecture);

  [[nodiscard]] bool emulated() const { return options_.accel == "tcg"; }
  // How to start QEMU, with the guest's console on its standard output.
  [[nodiscard]] ChildOptions qemu(const std::string& initramfs,
                                  const std::string& boot_arguments) const;

  struct Board;

 private:
  MachineOptions options_;
  const Board* board_;
  std::string program_;
};

}  // namespace ktoll
