unit_sources += {'analysis': files(
  'assumed_test.cpp',
  'explain_test.cpp',
  'observed_loss_test.cpp',
  'uncertain_test.cpp',
  'compare_observed_test.cpp',
  'compare_runs_test.cpp',
  'stats_test.cpp',
)}
