# Configures only with a CUDA toolkit that can build the back end. Cuda.cmake runs it.
cmake_minimum_required(VERSION 3.22)
project(cuda_probe LANGUAGES CXX CUDA)

find_package(CUDAToolkit 12.0 REQUIRED)
string(APPEND CMAKE_CUDA_FLAGS " -std=c++20")
try_compile(works ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/probe.cu OUTPUT_VARIABLE log)
if(NOT works)
  message("${log}")
  message(FATAL_ERROR "The test program does not build.")
endif()
