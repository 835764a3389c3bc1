# Goes on, so that one run names all that is missing. ./run reads the list.
function(greyfit_report_missing name)
  file(APPEND ${PROJECT_BINARY_DIR}/missing-packages "${name}\n")
  message(SEND_ERROR "greyfit needs ${name}: install it, or add its folder to CMAKE_PREFIX_PATH")
endfunction()

macro(greyfit_require name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    greyfit_report_missing(${name})
  endif()
endmacro()

# Asking for Eigen 3.4 by version would reject Eigen 5.
if(NOT TARGET Eigen3::Eigen)
  greyfit_require(Eigen3 NO_MODULE)
  if(Eigen3_FOUND AND Eigen3_VERSION VERSION_LESS 3.4)
    message(FATAL_ERROR "greyfit needs Eigen 3.4 or later, not ${Eigen3_VERSION}")
  endif()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/find-boost.cmake)
if(NOT TARGET Boost::headers)
  greyfit_report_missing(Boost)
endif()

find_package(Threads REQUIRED)
