analysis_sources += files(
  'published_cycles.cpp',
)
