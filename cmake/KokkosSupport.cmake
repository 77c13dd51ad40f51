# Finds Kokkos for the examples, tests and benchmark. Defines the target fieldfold_kokkos if there is one.
# To choose an installation, set Kokkos_ROOT.
include_guard(GLOBAL)

function(fieldfold_find_kokkos)
  # Debian and Ubuntu ship Kokkos inside Trilinos, with a CMake package whose target is broken.
  find_library(FIELDFOLD_TRILINOS_KOKKOS trilinos_kokkoscore)
  find_path(FIELDFOLD_TRILINOS_INCLUDE KokkosCore_config.h PATH_SUFFIXES trilinos)
  mark_as_advanced(FIELDFOLD_TRILINOS_KOKKOS FIELDFOLD_TRILINOS_INCLUDE)
  if(FIELDFOLD_TRILINOS_KOKKOS)
    get_filename_component(folder ${FIELDFOLD_TRILINOS_KOKKOS} DIRECTORY)
    string(REGEX REPLACE "^/usr" "" alias ${folder})
    list(APPEND CMAKE_IGNORE_PATH ${folder}/cmake/Kokkos ${alias}/cmake/Kokkos)
  endif()

  find_package(Kokkos 3.4 CONFIG QUIET)
  set(FIELDFOLD_KOKKOS_DEVICES "${Kokkos_DEVICES}" CACHE INTERNAL "The back ends of Kokkos' own package")
  if(Kokkos_FOUND)
    add_library(fieldfold_kokkos INTERFACE)
    target_link_libraries(fieldfold_kokkos INTERFACE Kokkos::kokkos)
    message(STATUS "fieldfold: Kokkos ${Kokkos_VERSION} (${Kokkos_DEVICES})")
  elseif(FIELDFOLD_TRILINOS_KOKKOS AND FIELDFOLD_TRILINOS_INCLUDE)
    add_library(fieldfold_kokkos INTERFACE)
    target_include_directories(fieldfold_kokkos SYSTEM INTERFACE ${FIELDFOLD_TRILINOS_INCLUDE})
    target_link_libraries(fieldfold_kokkos INTERFACE ${FIELDFOLD_TRILINOS_KOKKOS})
    message(STATUS "fieldfold: Kokkos from Trilinos")
  else()
    message(STATUS "fieldfold: no Kokkos, so nothing that uses it is built")
  endif()
endfunction()

fieldfold_find_kokkos()
