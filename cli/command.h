#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "records/error.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

// Commands declare their options through this, since CLI11's header takes ten seconds to compile.
namespace ktoll {

class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}
  Option& required();
  Option& value_name(const std::string& name);
  // Exactly this many values, for a list.
  Option& count(int values);
  // For a list that takes one value each time that it is named, as in --boot A --boot B.
  Option& repeated();
  Option& hidden();

 private:
  CLI::Option* option_;
};

class CommandLine {
 public:
  explicit CommandLine(CLI::App& app) : app_(&app) {}
  // `names` is as in "-o,--output"; a name without dashes is positional.
  Option add(const std::string& names, bool& flag, const std::string& help);
  Option add(const std::string& names, std::string& value, const std::string& help);
  Option add(const std::string& names, std::optional<std::string>& value, const std::string& help);
  Option add(const std::string& names, std::optional<int>& value, const std::string& help);
  Option add(const std::string& names, std::optional<double>& value, const std::string& help);
  Option add(const std::string& names, std::vector<std::string>& values, const std::string& help);

 private:
  CLI::App* app_;
};

class Output;

class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  virtual void declare(CommandLine& line) = 0;
  virtual ExitCode run(Output& output) = 0;
};

struct CommandInfo {
  std::string name;
  int rank = 0;  // its place in the help
  std::string summary;
  std::string example;
  bool takes_json = true;
  bool hidden = false;  // for ktoll's own use, so not in the help
  std::function<std::unique_ptr<Command>()> make;
};

std::vector<CommandInfo>& commands();

// One of these at the end of a command's file makes it known.
template <class Implementation>
struct CommandRegistration {
  explicit CommandRegistration(CommandInfo info) {
    info.make = [] { return std::make_unique<Implementation>(); };
    commands().push_back(std::move(info));
  }
};

// Parses the arguments and runs the command that they name.
ExitCode dispatch(int argc, const char* const* argv);

}  // namespace ktoll
