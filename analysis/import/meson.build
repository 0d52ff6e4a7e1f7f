analysis_sources += files(
  'fields.cpp',
  'google_benchmark.cpp',
  'import.cpp',
  'json_input.cpp',
  'loose_json.cpp',
  'matching_names.cpp',
  'memtier.cpp',
  'sides_csv.cpp',
  'text_source.cpp',
)
