#include "analysis/import/own_run.h"

#include <charconv>

#include "records/error.h"

namespace ktoll {
namespace {

// Reads only the plainest JSON: flat objects of numbers and of ASCII strings with no escape.
class RowScanner {
 public:
  explicit RowScanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  bool take(char wanted) {
    skip_space();
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::optional<std::string_view> string() {
    if (!take('"')) return std::nullopt;
    const std::string_view text = take_while([](char letter) {
      return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    });
    if (!rest_.starts_with('"')) return std::nullopt;
    rest_.remove_prefix(1);
    return text;
  }

  // Never negative, and with no spelling that JSON forbids, such as 01, 1. or inf.
  std::optional<double> number() {
    skip_space();
    const auto is_digit = [&](std::size_t at) {
      return at < rest_.size() && rest_[at] >= '0' && rest_[at] <= '9';
    };
    if (!is_digit(0) || (rest_[0] == '0' && is_digit(1))) return std::nullopt;
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    const std::string_view digits = rest_.substr(0, end - rest_.data());
    const std::size_t point = digits.find('.');
    if (error != std::errc() || (point != std::string_view::npos && !is_digit(point + 1)))
      return std::nullopt;
    rest_.remove_prefix(digits.size());
    return value;
  }

 private:
  template <class Holds>
  std::string_view take_while(Holds holds) {
    std::size_t length = 0;
    while (length < rest_.size() && holds(rest_[length])) ++length;
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return taken;
  }

  void skip_space() {
    take_while([](char letter) { return letter == ' ' || letter == '\n'; });
  }

  std::string_view rest_;
};

// Counts the members that a row must have in `required`.
bool read_member(RowScanner& scanner, std::string_view key, Round& round, int& required) {
  if (key == "name" || key == "time_unit" || key == "run_type" || key == "run_name") {
    const auto text = scanner.string();
    if (!text) return false;
    if (key == "name") round.name = *text;
    if (key == "name" || key == "time_unit") ++required;
    return key.ends_with("name") || *text == (key == "time_unit" ? "ns" : "iteration");
  }
  const auto value = scanner.number();
  if (!value) return false;
  if (key == "real_time") {
    round.real_ns = *value;
    ++required;
  } else if (key == "cpu_time") {
    round.cpu_ns = *value;
  } else if (key == "iterations" || key == "repetition_index") {
    if (*value > 2e9) return false;
    if (key == "iterations") round.iterations = static_cast<std::int64_t>(*value);
    if (key != "iterations") round.index = static_cast<int>(*value);
  } else if (key != "family_index" && key != "per_family_instance_index" && key != "repetitions" &&
             key != "threads") {
    round.counters.emplace(key, *value);
  }
  return true;
}

bool read_row(RowScanner& scanner, Round& round) {
  if (!scanner.take('{')) return false;
  int required = 0;
  std::string_view previous;
  do {
    // We write the keys in order, so none comes twice.
    const auto key = scanner.string();
    if (!key || *key <= previous || !scanner.take(':') ||
        !read_member(scanner, *key, round, required))
      return false;
    previous = *key;
  } while (scanner.take(','));
  return scanner.take('}') && required == 3;
}

}  // namespace

std::optional<Run> read_run_as_written(std::string_view text) {
  RowScanner scanner(text);
  if (!scanner.take('{') || scanner.string() != "benchmarks" || !scanner.take(':') ||
      !scanner.take('['))
    return std::nullopt;
  std::vector<Round> rounds;
  do {
    if (!read_row(scanner, rounds.emplace_back())) return std::nullopt;
  } while (scanner.take(','));
  if (!scanner.take(']')) return std::nullopt;
  try {
    Run run = from_json_text<Run>(R"({"benchmarks": [])" + std::string(scanner.rest()));
    if (run.rounds.empty()) run.rounds = std::move(rounds);
    return run;
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

}  // namespace ktoll
