probes_sources += files(
  'cpu_meter.cpp',
  'proc_files.cpp',
  'process_tree.cpp',
)
