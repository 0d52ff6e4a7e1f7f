cpp.has_header('boost/math/distributions/students_t.hpp', required: true)

analysis_sources = []
subdir('stats')
subdir('compare')
subdir('import')
subdir('model')
subdir('plan')
subdir('render')

analysis_lib = static_library('analysis', analysis_sources, dependencies: records_dep)
analysis_dep = declare_dependency(link_with: analysis_lib, dependencies: records_dep)
