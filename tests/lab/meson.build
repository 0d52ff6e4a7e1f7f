unit_sources += {'lab': files(
  'guest_test.cpp',
  'schedule_test.cpp',
)}
