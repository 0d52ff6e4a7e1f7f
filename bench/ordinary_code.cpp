// Compiled code of the kinds that servers spend their user time in. SSBD and STIBP slow it by far
// less than they slow a loop made to feel them, and the model needs the usual case.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <unordered_map>

#include "bench/harness/case.h"

namespace ktoll {
namespace {

// Goes round enough keys that no predictor learns them, and few enough to stay in cache.
class Keys {
 public:
  Keys() {
    for (std::uint64_t key = 1; keys_.size() < 2048;) {
      key = (key * 6364136223846793005U) + 1442695040888963407U;
      keys_.push_back(fmt::format("user{}", key));
    }
  }
  [[nodiscard]] const std::vector<std::string>& all() const { return keys_; }
  const std::string& next() { return keys_[at_++ % keys_.size()]; }

 private:
  std::vector<std::string> keys_;
  std::size_t at_ = 0;
};

void search_tree(Loop& loop) {
  Keys keys;
  std::map<std::string, int> index;
  for (const std::string& key : keys.all()) index[key] = 0;
  loop.repeat([&] { benchmark::DoNotOptimize(++index.at(keys.next())); });
}

void replace_in_table(Loop& loop) {
  Keys keys;
  std::unordered_map<std::string, std::string> table;
  for (const std::string& key : keys.all()) table[key] = key;
  loop.repeat([&] {
    const std::string& key = keys.next();
    expect(static_cast<long>(table.erase(key)), 1, "the table's count of the key");
    table[key] = key;
  });
}

void format_and_parse(Loop& loop) {
  Keys keys;
  std::array<char, 96> line{};
  long serial = 0;
  loop.repeat([&] {
    serial += 7919;
    std::snprintf(line.data(), line.size(), "%ld %.2f %s", serial,
                  0.37 * static_cast<double>(serial), keys.next().c_str());
    char* rest = nullptr;
    expect(std::strtol(line.data(), &rest, 10), serial, "the number read back");
    benchmark::DoNotOptimize(std::strtod(rest, nullptr));
  });
}

struct Code {
  const char* name;
  const char* operation;
  void (*run)(Loop& loop);
};

const Registration ordinary_cases{[](std::vector<Case>& cases) {
  for (const Code code :
       {Code{"tree", "one look-up among 2,048 strings in a tree", search_tree},
        {"table", "one entry of a hash table freed and made again", replace_in_table},
        {"text", "one line of numbers formatted and parsed", format_and_parse}}) {
    cases.push_back({
        .name = fmt::format("branch/ordinary/code={}", code.name),
        .operation = code.operation,
        .events = no_events,
        .feels = {"ssbd", "stibp"},
        .quick = true,
        .run = code.run,
    });
  }
}};

}  // namespace
}  // namespace ktoll
