# The libraries that several parts use.

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(EXPAT REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(yaml-cpp 0.7 REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)  # The target had another name before 0.8.
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# What every internal part is compiled with. fmt is header-only so that the plugin does not depend on its version.
add_library(fieldfold_internal INTERFACE)
target_include_directories(fieldfold_internal INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(fieldfold_internal INTERFACE fmt::fmt-header-only Threads::Threads)
