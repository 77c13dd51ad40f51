option(FIELDFOLD_VTK "Build the module that writes VTK files; without it a run can write only tables" ON)

add_library(fieldfold_output STATIC
  csv.cpp dataset.cpp files.cpp last_run.cpp posix.cpp previous.cpp pvd.cpp rewind.cpp series.cpp summary.cpp
  table.cpp writer.cpp vtk/loader.cpp)
target_link_libraries(fieldfold_output PUBLIC fieldfold_internal
  PRIVATE EXPAT::EXPAT yaml-cpp::yaml-cpp ${CMAKE_DL_LIBS})

set(vtk_core libvtkCommonCore.so)
if(FIELDFOLD_VTK)
  find_package(VTK 9.1 REQUIRED COMPONENTS CommonCore CommonDataModel IOCore IOXML)
  set(vtk_core $<TARGET_SONAME_FILE_NAME:VTK::CommonCore>)

  # The writers are a separate module, so that the plugin loads without VTK and VTK's symbols stay out of the solver.
  add_library(fieldfold_vtk MODULE vtk/module.cpp)
  target_link_libraries(fieldfold_vtk PRIVATE
    fieldfold_internal VTK::CommonCore VTK::CommonDataModel VTK::IOCore VTK::IOXML)
  target_link_options(fieldfold_vtk PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/vtk/exports.map)
  set_target_properties(fieldfold_vtk PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  add_dependencies(fieldfold_output fieldfold_vtk)
  install(TARGETS fieldfold_vtk LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
set_source_files_properties(vtk/loader.cpp PROPERTIES COMPILE_DEFINITIONS FIELDFOLD_VTK_CORE="${vtk_core}")
