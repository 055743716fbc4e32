find_package(Eigen3 3.4 REQUIRED NO_MODULE)
reknit_component(text USES reknit_dsl reknit_graph HIDES Eigen3::Eigen)
