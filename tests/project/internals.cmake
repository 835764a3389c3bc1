# A header outside detail/ has something public in it.
cmake_minimum_required(VERSION 3.21)
include(${CMAKE_CURRENT_LIST_DIR}/headers.cmake)

list(FILTER headers EXCLUDE REGEX "^detail/")
foreach(header IN LISTS headers)
  file(READ ${ROOT}/include/greyfit/${header} text)
  if(NOT text MATCHES "namespace")
    continue()
  endif()
  # CMake's patterns are greedy, so each end of an internal namespace becomes one character.
  string(REPLACE "@" "" text "${text}")
  string(REGEX REPLACE "\n}  // namespace (greyfit::)?detail(::[a-z_]+)?" "@" text "${text}")
  string(REGEX REPLACE "\nnamespace (greyfit::)?detail(::[a-z_]+)? {[^@]*@" "" text "${text}")
  string(REGEX REPLACE "//[^\n]*" "" text "${text}")
  if(NOT text MATCHES ";")
    message(SEND_ERROR "${header} is wholly internal; move it to detail/")
  endif()
endforeach()
