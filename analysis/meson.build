cpp.has_header('boost/math/distributions/students_t.hpp', required: true)

analysis_libs = []
foreach part : ['stats', 'compare', 'import', 'model', 'plan', 'render']
  analysis_sources = []
  subdir(part)
  analysis_libs += static_library(part, analysis_sources, dependencies: records_dep)
endforeach
analysis_dep = declare_dependency(link_with: analysis_libs, dependencies: records_dep)
