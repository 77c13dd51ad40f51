# These programs link nothing of fieldfold's: they meet it as a solver does.
include(KokkosSupport)
set(library ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libfieldfold.so)
set(CMAKE_CXX_STANDARD 17)

function(host_program name)
  add_executable(hosts_${name} ${ARGN})
  target_link_libraries(hosts_${name} PRIVATE fieldfold::headers)
endfunction()

# Adds a test that runs in a folder of its own.
function(host_test name)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_test(NAME hosts.${name} COMMAND ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set_tests_properties(hosts.${name} PROPERTIES
    ENVIRONMENT FIELDFOLD_LIBRARY=${library} SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

host_program(layout layout.c)
host_test(layout hosts_layout)
if(NOT FIELDFOLD_SANITIZE)  # A sanitizer exports symbols of its own.
  host_test(exports ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=${library} -P ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)
endif()

foreach(name c c_traps)
  host_program(${name} c_host.c)
  set_target_properties(hosts_${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(hosts_${name} PRIVATE -pedantic-errors)
  target_compile_definitions(hosts_${name} PRIVATE _GNU_SOURCE)
  host_test(${name} hosts_${name})
endforeach()
target_compile_definitions(hosts_c_traps PRIVATE TRAPS)
target_link_libraries(hosts_c_traps PRIVATE m)

host_program(cpp loader_test.cpp wrapper_test.cpp)
host_program(allocation allocation_test.cpp)
target_link_libraries(hosts_cpp PRIVATE GTest::gtest_main)
foreach(kind foreign old newer)
  add_library(hosts_${kind} MODULE stand_in.c)
  target_link_libraries(hosts_${kind} PRIVATE fieldfold::headers)
  set_target_properties(hosts_${kind} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  string(TOUPPER ${kind} upper)
  foreach(user hosts_cpp hosts_allocation)
    add_dependencies(${user} hosts_${kind})
    target_compile_definitions(${user} PRIVATE ${upper}_LIBRARY="$<TARGET_FILE:hosts_${kind}>")
  endforeach()
endforeach()
target_compile_definitions(hosts_old PRIVATE TABLE_SIZE=16)
target_compile_definitions(hosts_newer PRIVATE TABLE_SIZE=4096)
host_test(allocation hosts_allocation)
host_test(cpp hosts_cpp)
set_property(TEST hosts.cpp APPEND PROPERTY ENVIRONMENT_MODIFICATION
  LD_LIBRARY_PATH=path_list_prepend:${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# A comma-decimal locale of our own, since few machines have one installed.
if(EXISTS /usr/share/i18n/locales/de_DE)
  host_test(locale localedef -i de_DE -f UTF-8 ./de_DE.UTF-8)
  set_tests_properties(hosts.locale PROPERTIES FIXTURES_SETUP german)
  set_tests_properties(hosts.cpp PROPERTIES FIXTURES_REQUIRED german)
  set_property(TEST hosts.cpp APPEND PROPERTY ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR}/locale)
endif()

host_program(tally tally_test.cpp)
target_link_libraries(hosts_tally PRIVATE GTest::gtest_main OpenMP::OpenMP_CXX)
host_test(tally hosts_tally)
if(FIELDFOLD_HAS_CUDA)
  file(CONFIGURE OUTPUT tally_test.cu CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/tally_test.cpp\"\n")
  host_program(tally_cuda ${CMAKE_CURRENT_BINARY_DIR}/tally_test.cu)
  target_compile_options(hosts_tally_cuda PRIVATE --extended-lambda)
  target_link_libraries(hosts_tally_cuda PRIVATE GTest::gtest_main)
  host_test(tally_cuda hosts_tally_cuda)
  set_tests_properties(hosts.tally_cuda PROPERTIES SKIP_REGULAR_EXPRESSION "there is no GPU")
endif()

if(TARGET fieldfold_kokkos)
  host_program(kokkos kokkos_test.cpp)
  target_link_libraries(hosts_kokkos PRIVATE GTest::gtest fieldfold_kokkos)
  host_test(kokkos hosts_kokkos)
endif()

if(NOT FIELDFOLD_SANITIZE)  # The installed library would need the sanitizer's runtime.
  host_test(install ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DGENERATOR=${CMAKE_GENERATOR}
    -DCOMPILER=${CMAKE_CXX_COMPILER} -P ${CMAKE_CURRENT_SOURCE_DIR}/install.cmake)
endif()

foreach(example minimal slab pairs slab_cuda pairs_cuda)
  if(TARGET ${example})
    host_test(${example} ${example})
  endif()
endforeach()

if(TARGET discharge)
  set(sheaths -DDISCHARGE=$<TARGET_FILE:discharge> -P ${CMAKE_CURRENT_SOURCE_DIR}/sheaths.cmake)
  host_test(discharge ${CMAKE_COMMAND} ${sheaths})
  set(runs hosts.discharge)
  if(MPIEXEC_EXECUTABLE)
    host_test(discharge_ranks ${CMAKE_COMMAND} -DMPIEXEC=${MPIEXEC_EXECUTABLE} ${sheaths})
    list(APPEND runs hosts.discharge_ranks)
  endif()
  # Let Open MPI start more ranks than cores, and in a container. It leaks at exit.
  set_property(TEST ${runs} APPEND PROPERTY ENVIRONMENT OMP_NUM_THREADS=1 ASAN_OPTIONS=detect_leaks=0
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
endif()
