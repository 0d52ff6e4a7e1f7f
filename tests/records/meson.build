unit_sources += {'records': files(
  'text_test.cpp',
)}
