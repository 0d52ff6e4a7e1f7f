records_lib = static_library(
  'records',
  'comparison_json.cpp',
  'error.cpp',
  'explanation_json.cpp',
  'files.cpp',
  'host_json.cpp',
  'json.cpp',
  'observation_json.cpp',
  'profile_json.cpp',
  'quantity.cpp',
  'run_json.cpp',
  'setting.cpp',
  'store.cpp',
  'study_json.cpp',
  'text.cpp',
  configure_file(
    input: 'version.cpp.in',
    output: 'version.cpp',
    configuration: {'version': meson.project_version()},
  ),
  dependencies: base_dep,
)
records_dep = declare_dependency(link_with: records_lib, dependencies: base_dep)
