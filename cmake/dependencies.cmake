# As find_package(NAME ... REQUIRED), but it goes on, so that one run names all that is missing.
# ./run reads the list.
macro(greyfit_require name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    file(APPEND ${PROJECT_BINARY_DIR}/missing-packages "${name}\n")
    message(SEND_ERROR "greyfit needs ${name}: install it, or add its folder to CMAKE_PREFIX_PATH")
  endif()
endmacro()

# Asking for Eigen 3.4 by version would reject Eigen 5.
if(NOT TARGET Eigen3::Eigen)
  greyfit_require(Eigen3 NO_MODULE)
  if(Eigen3_FOUND AND Eigen3_VERSION VERSION_LESS 3.4)
    message(FATAL_ERROR "greyfit needs Eigen 3.4 or later, not ${Eigen3_VERSION}")
  endif()
endif()

# CMake's own search for Boost is deprecated, but only it finds the headers installed alone.
if(NOT TARGET Boost::headers AND NOT Boost_NO_BOOST_CMAKE)
  find_package(Boost 1.74 CONFIG QUIET)
endif()
if(NOT TARGET Boost::headers)
  greyfit_require(Boost 1.74)
endif()

find_package(Threads REQUIRED)
