find_package(tsl-robin-map REQUIRED)  # Not at the top, where nanobind would take it for its own.
reknit_component(support USES Boost::headers tsl::robin_map)
