# A model that lacks a member is refused where it is used, in a message that fits a few screens
# and names what is missing. Its lines are counted, since the paths in them vary in length.
cmake_minimum_required(VERSION 3.21)

set(compile ${COMPILER} -std=c++20 -fsyntax-only ${FLAGS} ${CMAKE_CURRENT_LIST_DIR}/short_error.cpp)
execute_process(COMMAND ${compile} COMMAND_ERROR_IS_FATAL ANY)

foreach(member parameters predict)
  execute_process(COMMAND ${compile} -DLACKS_${member} RESULT_VARIABLE failed ERROR_VARIABLE text)
  string(REGEX MATCHALL "\n" lines "${text}")
  list(LENGTH lines count)
  message(STATUS "Without ${member}(): ${count} lines")
  string(TOLOWER "${text}" lower_case)
  if(NOT failed OR count GREATER 80 OR NOT lower_case MATCHES "has${member}")
    message(SEND_ERROR "Without ${member}(), the compiler says:\n${text}")
  endif()
endforeach()
