gtest_dep = dependency('gtest', main: true, include_type: 'system')
gmock_dep = dependency('gmock', include_type: 'system')
rapidcheck_dep = cpp.find_library('rapidcheck', has_headers: 'rapidcheck.h')

unit_sources = {}
subdir('records')
subdir('probes')
subdir('bench')
subdir('analysis')
subdir('lab')

test_environment = {'RC_PARAMS': 'seed=1', 'KTOLL_SOURCE': meson.project_source_root()}

# Test code is left unoptimised, which halves the time to build it.
foreach folder, sources : unit_sources
  test(
    folder,
    executable(
      folder + '_test',
      sources,
      dependencies: [lab_dep, harness_dep, gtest_dep, gmock_dep, rapidcheck_dep],
      override_options: ['optimization=0'],
      build_by_default: false,
    ),
    suite: 'unit',
    env: test_environment,
    timeout: 300,
  )
endforeach

executable('known-load', 'known_load.cpp', dependencies: threads_dep)
