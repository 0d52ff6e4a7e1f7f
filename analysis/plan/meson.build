analysis_sources += files()
