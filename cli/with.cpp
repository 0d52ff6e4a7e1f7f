#include "cli/command.h"
#include "lab/rounds/imposed_setting.h"
#include "probes/os/programs.h"

namespace ktoll {
namespace {

class WithCommand : public Command {
 public:
  void declare(CommandLine& line) override {
    line.add("SETTING", setting_,
             "none, or a comma list of ibpb, ssbd and toll=500ns. A toll adds that time to each "
             "system call; it flushes nothing, and stops setuid programs from gaining privilege")
        .value_name("")
        .required();
    line.add("COMMAND", command_, "After --, the program and its arguments")
        .value_name("")
        .required();
  }

  ExitCode run(Output& /*output*/) override {
    ImposedSetting(parse_setting(setting_)).impose();
    replace_process(command_);
  }

 private:
  std::string setting_;
  Arguments command_;
};

const CommandRegistration<WithCommand> with_command{{
    .name = "with",
    .rank = 60,
    .summary = "Become a command, under a setting",
    .example = "ktoll with toll=500ns -- redis-server",
    .takes_json = false,
}};

}  // namespace
}  // namespace ktoll
