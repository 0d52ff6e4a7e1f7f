analysis_sources += files(
  'conclude.cpp',
  'findings.cpp',
  'fleet.cpp',
  'grouping.cpp',
  'packed_run.cpp',
  'study_experiment.cpp',
)
