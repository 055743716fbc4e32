reknit_component(support USES Boost::headers)
