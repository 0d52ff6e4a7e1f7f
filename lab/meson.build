lab_sources = []
lab_deps = [probes_dep, analysis_dep]
subdir('rounds')
subdir('guest')
subdir('study')

lab_lib = static_library('lab', lab_sources, dependencies: lab_deps)
lab_dep = declare_dependency(link_with: lab_lib, dependencies: lab_deps)
