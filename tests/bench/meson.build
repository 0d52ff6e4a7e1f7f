unit_sources += {'bench': files(
  'harness_test.cpp',
  'parts_test.cpp',
  'server_test.cpp',
)}
