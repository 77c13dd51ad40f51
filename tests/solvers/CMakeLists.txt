# These programs link nothing of fieldfold's: they meet it as a solver does.
include(KokkosSupport)
set(library ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libfieldfold.so)
set(CMAKE_CXX_STANDARD 17)

function(solver_program name)
  add_executable(solvers_${name} ${ARGN})
  target_link_libraries(solvers_${name} PRIVATE fieldfold::headers)
endfunction()

# Adds a test that runs in a folder of its own.
function(solver_test name)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_test(NAME solvers.${name} COMMAND ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set_tests_properties(solvers.${name} PROPERTIES
    ENVIRONMENT FIELDFOLD_LIBRARY=${library} SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

solver_program(layout layout.c)
solver_test(layout solvers_layout)
if(NOT FIELDFOLD_SANITIZE)  # A sanitizer exports symbols of its own.
  solver_test(exports ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=${library} -P ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)
endif()

foreach(name c c_traps)
  solver_program(${name} c_solver.c)
  set_target_properties(solvers_${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(solvers_${name} PRIVATE -pedantic-errors)
  target_compile_definitions(solvers_${name} PRIVATE _GNU_SOURCE)
  solver_test(${name} solvers_${name})
endforeach()
target_compile_definitions(solvers_c_traps PRIVATE TRAPS)
target_link_libraries(solvers_c_traps PRIVATE m)

solver_program(cpp loader_test.cpp wrapper_test.cpp)
solver_program(allocation allocation_test.cpp)
target_link_libraries(solvers_cpp PRIVATE GTest::gtest_main)
foreach(kind foreign old newer)
  add_library(solvers_${kind} MODULE stand_in.c)
  target_link_libraries(solvers_${kind} PRIVATE fieldfold::headers)
  set_target_properties(solvers_${kind} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  string(TOUPPER ${kind} upper)
  foreach(user solvers_cpp solvers_allocation)
    add_dependencies(${user} solvers_${kind})
    target_compile_definitions(${user} PRIVATE ${upper}_LIBRARY="$<TARGET_FILE:solvers_${kind}>")
  endforeach()
endforeach()
target_compile_definitions(solvers_old PRIVATE TABLE_SIZE=16)
target_compile_definitions(solvers_newer PRIVATE TABLE_SIZE=4096)
solver_test(allocation solvers_allocation)
solver_test(cpp solvers_cpp)
set_property(TEST solvers.cpp APPEND PROPERTY ENVIRONMENT_MODIFICATION
  LD_LIBRARY_PATH=path_list_prepend:${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# A comma-decimal locale of our own, since few machines have one installed.
if(EXISTS /usr/share/i18n/locales/de_DE)
  solver_test(locale localedef -i de_DE -f UTF-8 ./de_DE.UTF-8)
  set_tests_properties(solvers.locale PROPERTIES FIXTURES_SETUP german)
  set_tests_properties(solvers.cpp PROPERTIES FIXTURES_REQUIRED german)
  set_property(TEST solvers.cpp APPEND PROPERTY ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR}/locale)
endif()

solver_program(tally tally_test.cpp)
target_link_libraries(solvers_tally PRIVATE GTest::gtest_main OpenMP::OpenMP_CXX)
solver_test(tally solvers_tally)
if(FIELDFOLD_HAS_CUDA)
  file(CONFIGURE OUTPUT tally_test.cu CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/tally_test.cpp\"\n")
  solver_program(tally_cuda ${CMAKE_CURRENT_BINARY_DIR}/tally_test.cu)
  target_compile_options(solvers_tally_cuda PRIVATE --extended-lambda)
  target_link_libraries(solvers_tally_cuda PRIVATE GTest::gtest_main)
  solver_test(tally_cuda solvers_tally_cuda)
  set_tests_properties(solvers.tally_cuda PROPERTIES SKIP_REGULAR_EXPRESSION "there is no GPU")
endif()

if(TARGET fieldfold_kokkos)
  solver_program(kokkos kokkos_test.cpp)
  target_link_libraries(solvers_kokkos PRIVATE GTest::gtest fieldfold_kokkos)
  solver_test(kokkos solvers_kokkos)
endif()

if(NOT FIELDFOLD_SANITIZE)  # The installed library would need the sanitizer's runtime.
  solver_test(install ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DGENERATOR=${CMAKE_GENERATOR}
    -DCOMPILER=${CMAKE_CXX_COMPILER} -P ${CMAKE_CURRENT_SOURCE_DIR}/install.cmake)
endif()

foreach(example minimal slab pairs slab_cuda pairs_cuda)
  if(TARGET ${example})
    solver_test(${example} ${example})
  endif()
endforeach()

if(TARGET discharge)
  set(sheaths -DDISCHARGE=$<TARGET_FILE:discharge> -P ${CMAKE_CURRENT_SOURCE_DIR}/sheaths.cmake)
  solver_test(discharge ${CMAKE_COMMAND} ${sheaths})
  set(runs solvers.discharge)
  if(MPIEXEC_EXECUTABLE)
    solver_test(discharge_ranks ${CMAKE_COMMAND} -DMPIEXEC=${MPIEXEC_EXECUTABLE} ${sheaths})
    list(APPEND runs solvers.discharge_ranks)
  endif()
  # Let Open MPI start more ranks than cores, and in a container. It leaks at exit.
  set_property(TEST ${runs} APPEND PROPERTY ENVIRONMENT OMP_NUM_THREADS=1 ASAN_OPTIONS=detect_leaks=0
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
endif()
