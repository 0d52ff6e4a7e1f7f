analysis_sources += files(
  'distributions.cpp',
  'estimate.cpp',
  'summary.cpp',
)
