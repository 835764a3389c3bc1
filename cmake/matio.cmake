# Defines greyfit_matio if matio and zlib are installed. Whatever links it may include
# greyfit/io/mat.hpp, and sees the macro GREYFIT_HAS_MATIO.
include_guard(GLOBAL)
option(GREYFIT_USE_MATIO "Open MATLAB files in the programs, if matio is found" ON)

if(GREYFIT_USE_MATIO)
  find_path(MATIO_INCLUDE_DIR matio.h)
  find_library(MATIO_LIBRARY matio)
  find_package(ZLIB QUIET)
endif()

if(GREYFIT_USE_MATIO AND MATIO_INCLUDE_DIR AND MATIO_LIBRARY AND ZLIB_FOUND)
  add_library(greyfit_matio INTERFACE)
  target_include_directories(greyfit_matio SYSTEM INTERFACE ${MATIO_INCLUDE_DIR})
  target_link_libraries(greyfit_matio INTERFACE ${MATIO_LIBRARY} ZLIB::ZLIB)
  target_compile_definitions(greyfit_matio INTERFACE GREYFIT_HAS_MATIO)
else()
  message(STATUS "Building without matio and zlib: the programs will not open MATLAB files")
endif()
