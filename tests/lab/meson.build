unit_sources += {'lab': files(
)}
