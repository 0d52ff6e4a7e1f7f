analysis_sources += files(
  'comparison_text.cpp',
  'figures.cpp',
  'host_text.cpp',
  'text_layout.cpp',
)
