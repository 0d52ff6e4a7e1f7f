#pragma once

#include <string>
#include <vector>

#include "lab/guest/program_set.h"
#include "probes/os/child.h"

namespace ktoll {

// Writes the initramfs of a guest that runs `command`. Each of `carried` is a file or a folder,
// which keeps its absolute path, or the name of a program in PATH; each brings its libraries.
void write_guest_root(const std::string& path, ProgramSet programs, const Arguments& command,
                      std::vector<std::string> carried, bool emulated);

}  // namespace ktoll
