unit_sources += {'analysis': files(
  'assumed_test.cpp',
  'explain_test.cpp',
  'observed_loss_test.cpp',
  'uncertain_test.cpp',
  'compare_observed_test.cpp',
  'compare_runs_test.cpp',
  'stats_test.cpp',
  'capacity_test.cpp',
  'import_counts_test.cpp',
  'import_files_test.cpp',
  'import_loads_test.cpp',
)}
