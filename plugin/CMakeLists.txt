find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# All of the plugin but its device back end, which the tests replace with one of their own.
add_library(fieldfold_core STATIC
  accumulator.cpp api.cpp array.cpp average.cpp averager.cpp batch_queue.cpp box.cpp budget.cpp checkpoints.cpp
  clock.cpp collapse.cpp columns.cpp devices.cpp engine.cpp error.cpp error_bars.cpp explain.cpp fields.cpp
  fingerprint.cpp geometry.cpp grid.cpp handle.cpp layout.cpp loans.cpp manifest.cpp migration.cpp monitor.cpp node.cpp
  outbox.cpp parts.cpp pieces.cpp plan.cpp plane_files.cpp ranks.cpp reading.cpp restart.cpp result_files.cpp
  retention.cpp run.cpp sampler.cpp saved_state.cpp schedule.cpp selection_files.cpp selector.cpp snapshot.cpp
  source.cpp start.cpp steady.cpp term.cpp timetable.cpp vocabulary.cpp)
target_include_directories(fieldfold_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
set_source_files_properties(api.cpp PROPERTIES COMPILE_DEFINITIONS FIELDFOLD_VERSION="${PROJECT_VERSION}")
# The weights that the host works out must have the same bits on every machine.
target_compile_options(fieldfold_core PRIVATE -ffp-contract=off)
target_link_libraries(fieldfold_core
  PUBLIC fieldfold::headers fieldfold_internal fieldfold_input fieldfold_kernels fieldfold_output
  PRIVATE yaml-cpp::yaml-cpp)
# Most of the compile time goes into the headers that all of these share.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set_target_properties(fieldfold_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 7)
endif()

add_library(fieldfold SHARED $<TARGET_OBJECTS:fieldfold_core>)
target_link_libraries(fieldfold PRIVATE fieldfold_core fieldfold_device)
# OpenMP's threads outlive a dlclose, so the library must too.
target_link_options(fieldfold PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(fieldfold PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS fieldfold)
