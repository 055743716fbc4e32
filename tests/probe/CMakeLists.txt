find_package(nlohmann_json REQUIRED)

add_library(reknit_call_decoder STATIC call_decoder.cpp)
target_link_libraries(reknit_call_decoder PUBLIC reknit_ops nlohmann_json::nlohmann_json)

add_executable(inference_probe inference_probe.cpp)
target_link_libraries(inference_probe PRIVATE reknit_call_decoder reknit_definitions fmt::fmt)

add_library(reknit_kernel_testing STATIC emulated_gpu.cpp kernel_case.cpp)
target_link_libraries(reknit_kernel_testing PUBLIC reknit_call_decoder reknit_eval fmt::fmt)

add_executable(kernel_probe kernel_probe.cpp)
target_link_libraries(kernel_probe PRIVATE reknit_kernel_testing)

add_executable(meaning_probe meaning_probe.cpp)
target_link_libraries(meaning_probe PRIVATE reknit_kernel_testing reknit_prove)
