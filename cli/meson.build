cli_sources = files(
  'capacity.cpp',
  'ab.cpp',
  'command.cpp',
  'compare.cpp',
  'gate_option.cpp',
  'run.cpp',
  'with.cpp',
  'host.cpp',
  'import.cpp',
  'inputs.cpp',
  'main.cpp',
  'output.cpp',
  'shared_options.cpp',
)
cli_deps = [lab_dep, dependency('CLI11', include_type: 'system')]
