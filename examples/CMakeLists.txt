# Every example knows fieldfold only by its headers, and loads it at run time.
include(KokkosSupport)
find_package(MPI QUIET COMPONENTS C)

function(fieldfold_example name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fieldfold::headers)
  # The run path lets the system's search find this build's library.
  set_target_properties(${name} PROPERTIES CXX_STANDARD 17 BUILD_RPATH ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  if(ARGC GREATER 2)
    target_compile_definitions(${name} PRIVATE DEFAULT_CONFIG="${CMAKE_CURRENT_SOURCE_DIR}/${ARGV2}")
  endif()
endfunction()

fieldfold_example(minimal minimal/minimal.c)

foreach(name slab pairs)
  fieldfold_example(${name} particles/${name}.cpp particles/${name}.yaml)
  target_link_libraries(${name} PRIVATE OpenMP::OpenMP_CXX)
  if(FIELDFOLD_HAS_CUDA)
    # The same source goes through nvcc too.
    file(CONFIGURE OUTPUT ${name}.cu CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/particles/${name}.cpp\"\n")
    fieldfold_example(${name}_cuda ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu particles/${name}.yaml)
    target_compile_options(${name}_cuda PRIVATE --extended-lambda)
  endif()
endforeach()

if(TARGET fieldfold_kokkos)
  fieldfold_example(discharge discharge/main.cpp discharge/discharge.yaml)
  target_link_libraries(discharge PRIVATE fieldfold_kokkos)
  if(MPI_C_FOUND)
    target_link_libraries(discharge PRIVATE MPI::MPI_C)
    # The example uses only MPI's C interface.
    target_compile_definitions(discharge PRIVATE DISCHARGE_MPI OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  endif()
endif()
