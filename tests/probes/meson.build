unit_sources += {'probes': files(
  'counter_plan_test.cpp',
  'counters_test.cpp',
  'mapping_test.cpp',
  'child_test.cpp',
)}
