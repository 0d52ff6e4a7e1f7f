#pragma once

namespace ktoll {

// In the guest: the command to run, each word ended by a zero byte.
inline constexpr const char* guest_command_file = "/ktoll-command";
// Among the files that come back: the command's standard output.
inline constexpr const char* guest_output_name = "stdout.txt";

// The guest's first process. Sets up the system, runs the command in an empty folder, sends back
// what it leaves there, and stops the guest. Throws BadInput anywhere but in a guest.
[[noreturn]] void be_guest_init();

}  // namespace ktoll
