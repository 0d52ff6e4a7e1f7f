probes_sources += files()
