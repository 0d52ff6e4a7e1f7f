# Debian's libpfm4 has no pkg-config file.
pfm_dep = cpp.find_library('pfm', has_headers: 'perfmon/pfmlib.h')

probes_libs = []
foreach part : ['os', 'host', 'counters', 'profile']
  probes_sources = []
  subdir(part)
  probes_libs += static_library(part, probes_sources, dependencies: [records_dep, pfm_dep])
endforeach
probes_dep = declare_dependency(link_with: probes_libs, dependencies: [records_dep, pfm_dep])
