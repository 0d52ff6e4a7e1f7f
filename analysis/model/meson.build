analysis_sources += files(
  'capacity.cpp',
  'published_cycles.cpp',
  'queue.cpp',
)
