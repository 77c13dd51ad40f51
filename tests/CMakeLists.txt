find_package(GTest REQUIRED)

foreach(suite support kernels units input output engine faults ranks solvers fortran)
  add_subdirectory(${suite})
endforeach()
