#include "cli/result_file.h"

#include <filesystem>
#include <map>

#include "analysis/import/own_run.h"
#include "cli/inputs.h"
#include "records/file_kind.h"
#include "records/files.h"
#include "records/text.h"

namespace ktoll {
namespace {

template <class Record>
ResultFile read_as(std::string_view text) {
  return from_json_text<Record>(text);
}

// The kinds that hold conclusions, which other commands have no use for.
ResultFile read_own_kind(const std::string& path, const std::string& text,
                         const std::string& refusal) {
  static const std::map<std::string, ResultFile (*)(std::string_view)> readers{
      {"capacity", read_as<Capacity>},
      {"comparison", read_as<Comparison>},
      {"explanation", read_as<Explanation>},
      {"study", read_as<Study>},
      {"study_trials", read_as<StudyTrials>}};
  if (!trim(text).ends_with('}')) return NoResults{.cause = refusal, .ours = true};
  const std::string_view json = std::string_view(text).substr(text.find('{'));
  return naming_file(path, [&]() -> ResultFile {
    const auto reader = readers.find(from_json_text<FileKind>(json).kind);
    if (reader == readers.end()) return NoResults{.cause = refusal, .ours = true};
    return reader->second(json);
  });
}

ResultFile read_any_kind(const std::string& path, bool with_counters) {
  std::error_code not_a_file;
  const auto bytes = std::filesystem::file_size(path, not_a_file);
  // A log is read as a stream, unless it comes from a pipe, which cannot be read a second time.
  const bool whole = not_a_file || (path.ends_with(".json") && bytes <= max_json_bytes);
  const std::string text = whole ? read_file(path) : "";
  if (auto run = read_run_as_written(text)) return pack(std::move(*run), with_counters);
  try {
    Imported imported = not_a_file ? load_input_text(path, text) : load_input(path);
    if (auto* run = std::get_if<Run>(&imported)) return pack(std::move(*run), with_counters);
    if (auto* profile = std::get_if<Profile>(&imported)) return std::move(*profile);
    if (not_a_file)
      throw BadInput(path + ": a load's results cannot come from a pipe; save them to a file");
    return std::get<Observation>(std::move(imported));
  } catch (const OtherKindOfOurs& other) {
    return read_own_kind(path, whole ? text : read_file(path), other.what());
  }
}

}  // namespace

ResultFile read_result_file(const std::string& path, bool with_counters) {
  try {
    return read_any_kind(path, with_counters);
  } catch (const Unrecognised& error) {
    return NoResults{.cause = error.what()};
  } catch (const BadInput& error) {
    return NoResults{.cause = error.what(), .damaged = true};
  }
}

}  // namespace ktoll
