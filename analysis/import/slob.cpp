#include <fmt/core.h>

#include <algorithm>

#include "analysis/import/fields.h"
#include "analysis/import/reader.h"
#include "records/text.h"

// The table from SLOB's awr_info.sh: a row for each report.
namespace ktoll {
namespace {

class SlobReader : public Reader {
 public:
  bool take(const Line& line) override {
    if (!contains(line.raw, "|")) return false;
    // The raw line, since a padded first cell looks like a container's prefix.
    const auto cells = split(trim(line.raw), "|");
    if (contains(line.raw, "SESSIONS") && contains(line.raw, "LIO")) {
      columns_.clear();
      for (const auto cell : cells) columns_.emplace_back(trim(cell));
      return true;
    }
    if (columns_.empty()) return false;
    const auto reads = ungrouped_figure(cell(cells, "LIO"));
    if (cells.size() != columns_.size() || !reads || reads->value <= 0) {
      if (first_left_out_ == 0) first_left_out_ = line.number;
      return true;
    }
    ObservedRun& run = observation_.runs.emplace_back(
        ObservedRun{.name = "logical_reads", .seconds = leading_number(cell(cells, "ELAPSED"))});
    add_to_name(run.name, "clients", cell(cells, "SESSIONS"));
    put_throughput(run, *reads);
    return true;
  }

  Imported result() override {
    if (observation_.runs.empty())
      throw BadInput("SLOB's table has no row with logical reads (LIO)");
    if (first_left_out_ != 0) {
      observation_.warnings.push_back(
          {"rows_left_out",
           fmt::format("Rows without logical reads were left out, from line {} on.",
                       first_left_out_)});
    }
    return observation_;
  }

 private:
  [[nodiscard]] std::string_view cell(const std::vector<std::string_view>& cells,
                                      std::string_view column) const {
    const std::size_t place =
        std::find(columns_.begin(), columns_.end(), column) - columns_.begin();
    return place < cells.size() ? trim(cells[place]) : "";
  }

  std::vector<std::string> columns_;
  Observation observation_;
  std::size_t first_left_out_ = 0;
};

}  // namespace

std::unique_ptr<Reader> slob_reader() { return std::make_unique<SlobReader>(); }

}  // namespace ktoll
