bench_sources = files()
