add_executable(kernels_test fold_test.cpp rules_test.cpp stash_test.cpp)
target_link_libraries(kernels_test PRIVATE fieldfold_device GTest::gmock GTest::gtest_main)
# Optimising the tests would take longer than running them.
target_compile_options(kernels_test PRIVATE -O0)

add_test(NAME kernels_host COMMAND kernels_test --gtest_filter=-*/cuda)
add_test(NAME kernels_cuda COMMAND kernels_test --gtest_filter=*/cuda)
set_tests_properties(kernels_cuda PROPERTIES SKIP_REGULAR_EXPRESSION "There is no GPU")
