#pragma once

#include <string>

#include "cli/command.h"
#include "lab/rounds/suite.h"

// Options that several commands take.
namespace ktoll {

void declare_suite_options(CommandLine& line, SuiteOptions& options);
// The command that repeats a measurement, to be stored with it. It names no folder of the user's.
std::string command_text(const Arguments& words, SuiteOptions options);

// Where runs are stored and labels are looked up.
class ResultsFolder {
 public:
  void declare(CommandLine& line);
  // --results, or results/local in a checkout, or $XDG_DATA_HOME/ktoll.
  [[nodiscard]] std::string path() const;
  // Where an experiment's files go: `chosen` (its -o), or else a new dated folder under
  // KIND/ in this one. Creates it, and refuses one that cannot be written.
  [[nodiscard]] std::string experiment_folder(const std::string& chosen, const std::string& kind,
                                              const std::string& label) const;

 private:
  std::string chosen_;
};

// An experiment_folder that goes again if it was made for the experiment and stayed empty.
class ExperimentFolder {
 public:
  ExperimentFolder(const ResultsFolder& results, const std::string& chosen, const std::string& kind,
                   const std::string& label);
  ExperimentFolder(const ExperimentFolder&) = delete;
  ExperimentFolder& operator=(const ExperimentFolder&) = delete;
  ~ExperimentFolder();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  bool was_there_;
  std::string path_;
};

}  // namespace ktoll
