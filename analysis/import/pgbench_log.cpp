#include "analysis/import/fields.h"
#include "analysis/import/histogram.h"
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
      latencies_.add(static_cast<double>(*microseconds), 1);
    } else {
      return false;
    }
    return true;
  }

  Imported result() override {
    if (latencies_.count() == 0) throw BadInput("every transaction in pgbench's log failed");
    ObservedRun run{
        .name = "pgbench-log", .operations = latencies_.count() + failed_, .failed_ops = failed_};
    latencies_.put_in(run);
    return Observation{.runs = {run}};
  }

 private:
  LatencyHistogram latencies_;
  double failed_ = 0;
};

}  // namespace

std::unique_ptr<Reader> pgbench_log_reader() { return std::make_unique<PgbenchLogReader>(); }

}  // namespace ktoll
