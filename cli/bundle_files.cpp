#include "cli/command.h"
#include "cli/output.h"
#include "lab/guest/program_set.h"

namespace ktoll {
namespace {

class BundleFilesCommand : public Command {
 public:
  void declare(CommandLine& line) override {
    line.add("folder", folder_, "The folder of ktoll's programs").required();
    line.add("libraries", library_folders_, "Folders to seek libraries in first");
  }

  ExitCode run(Output& output) override {
    const ProgramSet set(folder_, library_folders_);
    std::string lines = set.architecture() + '\n';
    for (const auto* files : {&set.programs(), &set.libraries()}) {
      for (const auto& file : *files) lines += file.second + '\n';
    }
    output.write_result(lines);
    return ExitCode::done;
  }

 private:
  std::string folder_;
  std::vector<std::string> library_folders_;
};

const CommandRegistration<BundleFilesCommand> bundle_files_command{{
    .name = "bundle-files",
    .summary = "Print a build's architecture, then each file that scripts/bundle must copy",
    .example = "ktoll bundle-files build",
    .takes_json = false,
    .hidden = true,
}};

}  // namespace
}  // namespace ktoll
