add_executable(output_test files_test.cpp series_test.cpp writer_test.cpp)
target_link_libraries(output_test PRIVATE fieldfold_output GTest::gmock GTest::gtest_main)
add_test(NAME output COMMAND output_test)

# The VTK tests are a separate program, so that ThreadSanitizer can watch the rest without VTK's own threads.
if(FIELDFOLD_VTK)
  find_package(VTK REQUIRED COMPONENTS CommonCore CommonDataModel IOXML)
  add_executable(output_vtk_test dataset_test.cpp)
  target_link_libraries(output_vtk_test PRIVATE
    fieldfold_output GTest::gmock GTest::gtest_main VTK::CommonCore VTK::CommonDataModel VTK::IOXML)
  add_test(NAME output_vtk COMMAND output_vtk_test)
endif()
