# Every include path of release 0.1 is there, and compiles with COMPILER and FLAGS. Those that need
# an optional library are compiled by their own tests.
cmake_minimum_required(VERSION 3.21)
include(${CMAKE_CURRENT_LIST_DIR}/headers.cmake)

file(STRINGS ${ROOT}/tests/compatibility/include_paths_0.1.txt paths REGEX "\\.hpp$")
list(TRANSFORM paths REPLACE "^(include/)?greyfit/" "")
list(REMOVE_DUPLICATES paths)
list(LENGTH paths count)
if(NOT count EQUAL 196)
  message(FATAL_ERROR "Release 0.1 has 196 include paths, but ${count} are listed")
endif()

set(text "")
foreach(path IN LISTS paths)
  if(NOT EXISTS ${ROOT}/include/greyfit/${path})
    message(SEND_ERROR "The released path greyfit/${path} is gone")
  elseif(NOT path MATCHES "^(core/mpi_executor|io/mat)\\.hpp$")
    string(APPEND text "#include <greyfit/${path}>\n")
  endif()
endforeach()
file(WRITE released_paths.cpp "${text}")
execute_process(COMMAND ${COMPILER} -std=c++20 -fsyntax-only -DGREYFIT_COMPILED ${FLAGS}
                        released_paths.cpp COMMAND_ERROR_IS_FATAL ANY)
