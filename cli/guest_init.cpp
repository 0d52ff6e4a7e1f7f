#include "cli/command.h"
#include "lab/guest/init.h"

namespace ktoll {
namespace {

class GuestInitCommand : public Command {
 public:
  void declare(CommandLine& line) override {
    line.add("words", unused_, "The words of its command line that the kernel passes on");
  }
  ExitCode run(Output& /*output*/) override { be_guest_init(); }

 private:
  std::vector<std::string> unused_;
};

const CommandRegistration<GuestInitCommand> guest_init_command{{
    .name = "guest-init",
    .summary = "Be the first process of a guest that 'ktoll vm' boots",
    .example = "#!/bin/ktoll guest-init",
    .takes_json = false,
    .hidden = true,
}};

}  // namespace
}  // namespace ktoll
