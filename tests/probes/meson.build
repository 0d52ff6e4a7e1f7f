unit_sources += {'probes': files(
)}
