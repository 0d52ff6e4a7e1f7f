# Debian's libpfm4 has no pkg-config file.
pfm_dep = cpp.find_library('pfm', has_headers: 'perfmon/pfmlib.h')

probes_sources = []
subdir('os')
subdir('host')
subdir('counters')
subdir('profile')

probes_lib = static_library('probes', probes_sources, dependencies: [records_dep, pfm_dep])
probes_dep = declare_dependency(link_with: probes_lib, dependencies: [records_dep, pfm_dep])
