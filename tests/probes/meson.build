unit_sources += {'probes': files(
  'host_test.cpp',
  'mitigations_test.cpp',
  'counter_plan_test.cpp',
  'counters_test.cpp',
  'mapping_test.cpp',
  'child_test.cpp',
  'profile_test.cpp',
)}
