find_package(simdjson REQUIRED)
reknit_component(pt2 USES reknit_graph HIDES reknit_zip simdjson::simdjson)
