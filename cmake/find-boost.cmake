# Defines Boost::headers if Boost 1.74 or later is there. The headers are often installed without
# Boost's CMake files, and from 3.30 on CMake no longer looks for them itself.
if(NOT TARGET Boost::headers AND NOT Boost_NO_BOOST_CMAKE)
  find_package(Boost 1.74 CONFIG QUIET)
endif()
if(NOT TARGET Boost::headers)
  find_path(Boost_INCLUDE_DIR boost/version.hpp
            HINTS ${BOOST_INCLUDEDIR} ${Boost_ROOT} ${BOOST_ROOT} ENV Boost_ROOT ENV BOOST_ROOT
            PATH_SUFFIXES include)
  if(Boost_INCLUDE_DIR)
    file(STRINGS ${Boost_INCLUDE_DIR}/boost/version.hpp greyfit_boost REGEX "^#define BOOST_VERSION ")
    string(REGEX MATCH "[0-9]+" greyfit_boost "${greyfit_boost}")
    if(greyfit_boost GREATER_EQUAL 107400)
      add_library(Boost::headers INTERFACE IMPORTED)
      target_include_directories(Boost::headers INTERFACE ${Boost_INCLUDE_DIR})
    endif()
  endif()
endif()
