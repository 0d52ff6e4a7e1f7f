analysis_sources += files(
  'comparison_text.cpp',
  'figures.cpp',
  'text_layout.cpp',
)
