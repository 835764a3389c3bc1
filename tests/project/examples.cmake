# The examples and programs use the public API alone, so whatever they do a user can do.
cmake_minimum_required(VERSION 3.21)

file(GLOB_RECURSE sources RELATIVE ${ROOT} ${ROOT}/examples/*.cpp ${ROOT}/examples/*.hpp)
foreach(source IN LISTS sources)
  file(READ ${ROOT}/${source} text)
  if(text MATCHES "[^\n]*(detail::|::detail|namespace detail|greyfit/detail/)[^\n]*")
    message(SEND_ERROR "${source} uses the library's internals: ${CMAKE_MATCH_0}")
  endif()
endforeach()
