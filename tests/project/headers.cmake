# What the checks share. Sets `headers` to those under ROOT, relative to include/greyfit.
set(opt_in_libraries "mpi|matio|zlib|sndfile|zip|pugixml")

file(GLOB_RECURSE headers RELATIVE ${ROOT}/include/greyfit ${ROOT}/include/greyfit/*.hpp)
if(NOT headers)
  message(FATAL_ERROR "There are no headers under ${ROOT}")
endif()

# Sets RESULT to a header and all of the library's that it includes, directly or not.
function(reached_from start result)
  set(reached ${start})
  set(waiting ${start})
  while(waiting)
    list(POP_FRONT waiting header)
    file(STRINGS ${ROOT}/include/greyfit/${header} lines REGEX "^#include \"greyfit/")
    list(TRANSFORM lines REPLACE "^#include \"greyfit/([^\"]*)\".*" "\\1")
    list(REMOVE_ITEM lines ${reached})
    list(APPEND reached ${lines})
    list(APPEND waiting ${lines})
  endwhile()
  set(${result} ${reached} PARENT_SCOPE)
endfunction()

# Sets RESULT to whether a header brings in an optional library.
function(is_opt_in start result)
  reached_from(${start} reached)
  set(${result} FALSE PARENT_SCOPE)
  foreach(header IN LISTS reached)
    file(STRINGS ${ROOT}/include/greyfit/${header} lines REGEX "^#include <(${opt_in_libraries})\\.h>")
    if(lines)
      set(${result} TRUE PARENT_SCOPE)
    endif()
  endforeach()
endfunction()
