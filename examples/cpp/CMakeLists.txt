cmake_minimum_required(VERSION 3.25)
project(own_pass LANGUAGES CXX)

find_package(reknit 0.2 REQUIRED)
add_executable(own_pass main.cpp)
target_link_libraries(own_pass PRIVATE reknit::reknit)
