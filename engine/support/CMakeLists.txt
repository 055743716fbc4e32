reknit_component(support USES Boost::headers tsl::robin_map)
