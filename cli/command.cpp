#include "cli/command.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/output.h"
#include "records/text.h"
#include "records/version.h"

namespace ktoll {
namespace {

// CLI11 splits a list's "[a,b]" into two values. No argument can hold a NUL, so one hides the
// bracket.
std::string shielded(const std::string& argument) {
  return argument.starts_with('[') ? '\0' + argument : argument;
}

std::string unshielded(std::string text) {
  std::erase(text, '\0');
  return text;
}

// CLI11 reads "010" as octal and takes "nan".
template <class Number, class Parse>
Option add_number(CLI::App& app, const std::string& names, std::optional<Number>& value,
                  const std::string& help, Parse parse, const char* kind) {
  const auto store = [&value, parse, names, kind](const std::string& text) {
    const auto number = parse(text);
    if (!number || *number < -2e9 * (std::is_integral_v<Number> ? 1 : 1e9) ||
        *number > 2e9 * (std::is_integral_v<Number> ? 1 : 1e9)) {
      throw BadInput(names + ": '" + unshielded(text) + "' is not " + kind);
    }
    value = static_cast<Number>(*number);
  };
  return Option(app.add_option_function<std::string>(names, store, help)->type_name("N"));
}

}  // namespace

Option& Option::required() {
  option_->required();
  return *this;
}

Option& Option::value_name(const std::string& name) {
  option_->type_name(name);
  return *this;
}

Option& Option::count(int values) {
  option_->expected(values)->allow_extra_args(false);
  return *this;
}

Option& Option::repeated() {
  option_->expected(1)->allow_extra_args(false)->take_all();
  return *this;
}

Option& Option::hidden() {
  option_->group("");
  return *this;
}

Option CommandLine::add(const std::string& names, bool& flag, const std::string& help) {
  return Option(app_->add_flag_callback(names, [&flag] { flag = true; }, help));
}

Option CommandLine::add(const std::string& names, std::string& value, const std::string& help) {
  return Option(app_->add_option_function<std::string>(
      names, [&value](const std::string& text) { value = unshielded(text); }, help));
}

Option CommandLine::add(const std::string& names, std::optional<std::string>& value,
                        const std::string& help) {
  return Option(app_->add_option_function<std::string>(
      names, [&value](const std::string& text) { value = unshielded(text); }, help));
}

Option CommandLine::add(const std::string& names, std::optional<int>& value,
                        const std::string& help) {
  return add_number(
      *app_, names, value, help, [](const std::string& text) { return parse_integer(text); },
      "a whole number within range");
}

Option CommandLine::add(const std::string& names, std::optional<double>& value,
                        const std::string& help) {
  return add_number(*app_, names, value, help, parse_number, "a number within range");
}

Option CommandLine::add(const std::string& names, std::vector<std::string>& values,
                        const std::string& help) {
  const auto store = [&values](const CLI::results_t& given) {
    std::transform(given.begin(), given.end(), std::back_inserter(values), unshielded);
    return true;
  };
  CLI::Option* option = app_->add_option(names, CLI::callback_t(store), help);
  option->type_name("TEXT")->expected(1, CLI::detail::expected_max_vector_size);
  return Option(option->allow_extra_args());
}

std::vector<CommandInfo>& commands() {
  static std::vector<CommandInfo> known;
  return known;
}

ExitCode dispatch(int argc, const char* const* argv) {
  CLI::App app(
      "Measures what entering the Linux kernel costs, what the CPU vulnerability\n"
      "mitigations add to that, and what it does to a database.",
      "ktoll");
  app.set_version_flag("--version", "ktoll " + std::string(version()));
  app.require_subcommand(0, 1);
  app.footer("Example:\n  ktoll run --quick\n\nEach command has its own --help.");

  std::sort(commands().begin(), commands().end(),
            [](const auto& left, const auto& right) { return left.rank < right.rank; });
  bool json = false;
  std::vector<std::pair<CLI::App*, std::unique_ptr<Command>>> declared;
  for (const CommandInfo& info : commands()) {
    CLI::App* subcommand = app.add_subcommand(info.name, info.summary);
    subcommand->footer("Example:\n  " + info.example);
    if (info.hidden) subcommand->group("");
    CommandLine line(*subcommand);
    declared.emplace_back(subcommand, info.make()).second->declare(line);
    if (info.takes_json) line.add("--json", json, "Print the result alone, as JSON");
  }

  std::vector<std::string> last_first;
  for (int at = argc - 1; at > 0; --at) last_first.push_back(shielded(argv[at]));
  try {
    app.parse(last_first);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return ExitCode::done;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    if (chosen.empty() && argc > 1 && argv[1][0] != '-') {
      throw BadInput("'" + std::string(argv[1]) + "' is not a command; see 'ktoll --help'");
    }
    throw BadInput(unshielded(error.what()) + "; see 'ktoll " +
                   (chosen.empty() ? "" : chosen[0]->get_name() + " ") + "--help'");
  }
  for (const auto& [subcommand, command] : declared) {
    if (!subcommand->parsed()) continue;
    Output output(json);
    return command->run(output);
  }
  std::cerr << app.help();
  return ExitCode::bad_input;
}

}  // namespace ktoll
