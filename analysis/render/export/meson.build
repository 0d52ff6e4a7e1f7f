analysis_sources += files(
  'csv.cpp',
  'flat_table.cpp',
  'json.cpp',
  'markdown.cpp',
  'measured_tables.cpp',
)
