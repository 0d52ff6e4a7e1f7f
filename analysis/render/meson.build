analysis_sources += files(
  'figures.cpp',
  'text_layout.cpp',
)
