cli_sources = files(
  'command.cpp',
  'host.cpp',
  'main.cpp',
  'output.cpp',
  'shared_options.cpp',
)
cli_deps = [lab_dep, dependency('CLI11', include_type: 'system')]
