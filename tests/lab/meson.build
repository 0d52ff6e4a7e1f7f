unit_sources += {'lab': files(
  'guest_test.cpp',
)}
