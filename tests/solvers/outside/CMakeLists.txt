# A user's project, built against an installation.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)

find_package(fieldfold REQUIRED)

add_executable(solver solver.cpp)
target_compile_features(solver PRIVATE cxx_std_17)
target_link_libraries(solver PRIVATE fieldfold::headers)
