#include <cmath>
#include <map>

#include "analysis/import/fields.h"
#include "analysis/import/reader.h"
#include "records/text.h"

// What `pgbench --log` writes for each transaction, which is its only source of percentiles:
// CLIENT TRANSACTION MICROSECONDS SCRIPT EPOCH_SECONDS EPOCH_MICROSECONDS [LAG] [RETRIES]
namespace ktoll {
namespace {

// Seconds since 1970 have ten digits from 2001 to 2286.
constexpr std::size_t epoch_digits = 10;

bool is_failure(std::string_view word) {
  return word == "failed" || word == "serialization" || word == "deadlock" || word == "skipped";
}

class PgbenchLogReader : public Reader {
 public:
  bool take(const Line& line) override {
    if (line.text.empty() || line.text[0] < '0' || line.text[0] > '9' || line.text.back() < '0' ||
        line.text.back() > '9') {
      return false;
    }
    const auto words = split_words(line.text);
    if (words.size() < 6 || words.size() > 8 || words[4].size() != epoch_digits) return false;
    for (const std::size_t field : {0, 1, 3, 4, 5}) {
      if (!parse_integer(words[field])) return false;
    }
    // With --aggregate-interval the line starts with the epoch instead.
    if (words[0].size() == epoch_digits || words[5].size() > 6) return false;
    if (is_failure(words[2])) {
      ++failed_;
    } else if (const auto microseconds = parse_integer(words[2]); microseconds >= 0) {
      ++counts_[*microseconds];
      ++succeeded_;
      sum_us_ += static_cast<double>(*microseconds);
    } else {
      return false;
    }
    return true;
  }

  Imported result() override {
    if (succeeded_ == 0) throw BadInput("every transaction in pgbench's log failed");
    ObservedRun run{
        .name = "pgbench-log", .operations = succeeded_ + failed_, .failed_ops = failed_};
    put_latency(run, "all", "mean", {sum_us_ / succeeded_, 0});
    put_latency(run, "all", "p95", {percentile(0.95), 1});
    put_latency(run, "all", "p99", {percentile(0.99), 1});
    return Observation{.runs = {run}};
  }

 private:
  // By nearest rank.
  [[nodiscard]] double percentile(double fraction) const {
    double left = std::ceil(fraction * succeeded_);
    for (const auto& [microseconds, count] : counts_) {
      left -= count;
      if (left <= 0) return static_cast<double>(microseconds);
    }
    return static_cast<double>(counts_.rbegin()->first);
  }

  std::map<std::int64_t, double> counts_;  // by latency
  double succeeded_ = 0;
  double failed_ = 0;
  double sum_us_ = 0;
};

}  // namespace

std::unique_ptr<Reader> pgbench_log_reader() { return std::make_unique<PgbenchLogReader>(); }

}  // namespace ktoll
