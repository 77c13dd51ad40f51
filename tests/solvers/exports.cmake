execute_process(COMMAND ${NM} --dynamic --defined-only --format=just-symbols ${LIBRARY}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols STREQUAL "fieldfold_get_api\n")
  message(FATAL_ERROR "${LIBRARY} should export only fieldfold_get_api, but exports:\n${symbols}")
endif()
