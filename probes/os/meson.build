probes_sources += files(
  'affinity.cpp',
  'child.cpp',
  'clock.cpp',
  'descriptor.cpp',
  'interrupt.cpp',
  'programs.cpp',
  'temporary_folder.cpp',
)
