# The library's code is ASCII, since MSVC reads anything else in the machine's own code page.
cmake_minimum_required(VERSION 3.21)
include(${CMAKE_CURRENT_LIST_DIR}/headers.cmake)

foreach(header IN LISTS headers)
  file(READ ${ROOT}/include/greyfit/${header} text)
  string(REGEX REPLACE "(^|[ \n])//[^\n]*" "" text "${text}")
  if(text MATCHES "[^ -~\n]")
    message(SEND_ERROR "${header} has a character outside ASCII; write its bytes as escapes")
  endif()
endforeach()
