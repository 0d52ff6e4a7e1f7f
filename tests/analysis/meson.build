unit_sources += {'analysis': files(
)}
