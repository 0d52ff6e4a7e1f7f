analysis_sources += files(
  'catalogue_text.cpp',
  'comparison_text.cpp',
  'capacity_text.cpp',
  'explanation_text.cpp',
  'figures.cpp',
  'host_text.cpp',
  'plan_text.cpp',
  'import_text.cpp',
  'run_text.cpp',
  'profile_text.cpp',
  'study_text.cpp',
  'text_layout.cpp',
)
