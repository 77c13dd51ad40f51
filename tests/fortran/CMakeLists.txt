include(CheckLanguage)
check_language(Fortran)
if(NOT CMAKE_Fortran_COMPILER)
  add_test(NAME fortran COMMAND ${CMAKE_COMMAND} -E echo "Skipped: there is no Fortran compiler")
  set_tests_properties(fortran PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

enable_language(Fortran)
find_package(MPI QUIET COMPONENTS Fortran)
add_compile_options(
  "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=f2018;-Wall;-fcheck=bounds,pointer;-ffpe-trap=invalid,zero,overflow>")
include(${PROJECT_SOURCE_DIR}/adapters/fortran/targets.cmake)

set(example ${PROJECT_SOURCE_DIR}/examples/fortran)
configure_file(${example}/fieldfold.yaml . COPYONLY)
add_executable(fortran_example ${example}/heat.f90)
add_executable(fortran_tests module_test.f90)
target_link_libraries(fortran_example PRIVATE fieldfold::fortran)
target_link_libraries(fortran_tests PRIVATE fieldfold::fortran)

add_test(NAME fortran.example COMMAND fortran_example)
foreach(case types sections vectors boxes grids clock diagnostics convergence restart rollback failures)
  add_test(NAME fortran.${case} COMMAND fortran_tests ${case})
endforeach()
add_test(NAME fortran.stops_without_stat COMMAND fortran_tests unchecked)
set_tests_properties(fortran.stops_without_stat PROPERTIES PASS_REGULAR_EXPRESSION "ERROR STOP fieldfold: .*absent.yaml")

if(TARGET fieldfold::fortran_mpi)
  add_executable(fortran_ranks_test ranks_test.f90)
  target_link_libraries(fortran_ranks_test PRIVATE fieldfold::fortran_mpi)
  add_test(NAME fortran.ranks COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:fortran_ranks_test>)
  # Open MPI must be told about containers and small machines, and keeps memory until the end.
  set_property(TEST fortran.ranks PROPERTY ENVIRONMENT OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 ASAN_OPTIONS=detect_leaks=0)
endif()

if(TARGET fieldfold)
  get_property(tests DIRECTORY PROPERTY TESTS)
  set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT FIELDFOLD_LIBRARY=$<TARGET_FILE:fieldfold>)
endif()
