# Installs the build, moves the installation, and builds and runs a user's project against it.
function(run)
  execute_process(COMMAND ${ARGV} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE staged "moved prefix" build fieldfold-out)
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${CMAKE_BINARY_DIR}/staged)
file(RENAME staged "moved prefix")
run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/outside -B build -G ${GENERATOR} -DCMAKE_CXX_COMPILER=${COMPILER}
  "-DCMAKE_PREFIX_PATH=${CMAKE_BINARY_DIR}/moved prefix")
run(${CMAKE_COMMAND} --build build)
run(${CMAKE_COMMAND} -E env --unset=FIELDFOLD_LIBRARY --unset=LD_LIBRARY_PATH build/solver)
