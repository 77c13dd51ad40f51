# Builds alone, against an installed fieldfold, or as a part of fieldfold once an OpenFOAM is named.
cmake_minimum_required(VERSION 3.22)
set(FIELDFOLD_OPENFOAM_PREFIX "$ENV{FIELDFOLD_OPENFOAM_PREFIX}" CACHE PATH "OpenFOAM's directory or conda environment")

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
  project(fieldfoldFunctionObject LANGUAGES CXX)
  find_package(fieldfold REQUIRED)
  if(NOT FIELDFOLD_OPENFOAM_PREFIX)
    set(FIELDFOLD_OPENFOAM_PREFIX "$ENV{WM_PROJECT_DIR}")
  endif()
  if(NOT FIELDFOLD_OPENFOAM_PREFIX)
    message(FATAL_ERROR "Load OpenFOAM's environment, or name it with -DFIELDFOLD_OPENFOAM_PREFIX=")
  endif()
  set(destination lib)
  if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT AND DEFINED ENV{FOAM_USER_LIBBIN})
    set(FIELDFOLD_OPENFOAM_DESTINATION "$ENV{FOAM_USER_LIBBIN}" CACHE PATH "Where to install the function object")
  endif()
  if(FIELDFOLD_OPENFOAM_DESTINATION)
    set(destination ${FIELDFOLD_OPENFOAM_DESTINATION})
  endif()
else()
  install(FILES CMakeLists.txt cell_list.hpp function_object.cpp pstream_ranks.hpp result_fields.hpp write_watch.hpp
    DESTINATION ${CMAKE_INSTALL_DATADIR}/fieldfold/openfoam)
  if(NOT FIELDFOLD_OPENFOAM_PREFIX)
    return()
  endif()
  set(destination ${CMAKE_INSTALL_LIBDIR})
endif()

# Finds a setting that OpenFOAM was built with: what its environment says, or else that of conda-forge's v2412.
function(openfoam_setting name default)
  set(${name} ${default} PARENT_SCOPE)
  if(DEFINED ENV{${name}})
    set(${name} $ENV{${name}} PARENT_SCOPE)
  endif()
endfunction()
openfoam_setting(FOAM_API 2412)
openfoam_setting(WM_PRECISION_OPTION DP)
openfoam_setting(WM_LABEL_SIZE 32)
openfoam_setting(FOAM_LIBBIN ${FIELDFOLD_OPENFOAM_PREFIX}/lib)

find_path(OPENFOAM_SOURCES finiteVolume/lnInclude/fvMesh.H REQUIRED NO_DEFAULT_PATH
  PATHS ${FIELDFOLD_OPENFOAM_PREFIX} PATH_SUFFIXES src include/OpenFOAM-${FOAM_API}/src)

add_library(fieldfoldFunctionObject MODULE function_object.cpp)
foreach(part finiteVolume meshTools OpenFOAM OSspecific/POSIX)
  target_include_directories(fieldfoldFunctionObject SYSTEM PRIVATE ${OPENFOAM_SOURCES}/${part}/lnInclude)
endforeach()
target_compile_definitions(fieldfoldFunctionObject PRIVATE
  OPENFOAM=${FOAM_API} WM_${WM_PRECISION_OPTION} WM_LABEL_SIZE=${WM_LABEL_SIZE} NoRepository)
target_link_libraries(fieldfoldFunctionObject PRIVATE
  fieldfold::headers ${FOAM_LIBBIN}/libfiniteVolume.so ${FOAM_LIBBIN}/libOpenFOAM.so)
# OpenFOAM's templates share their static members between libraries. The plugin may lie beside this one.
set_target_properties(fieldfoldFunctionObject PROPERTIES
  CXX_STANDARD 17 CXX_EXTENSIONS OFF CXX_VISIBILITY_PRESET default BUILD_RPATH $ORIGIN INSTALL_RPATH $ORIGIN)
install(TARGETS fieldfoldFunctionObject LIBRARY DESTINATION ${destination})
