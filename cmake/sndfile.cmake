# Defines greyfit_sndfile if libsndfile is installed. Whatever links it may include
# greyfit/io/wav.hpp, and sees the macro GREYFIT_HAS_SNDFILE.
include_guard(GLOBAL)
option(GREYFIT_USE_SNDFILE "Open WAV files in the programs, if libsndfile is found" ON)

if(GREYFIT_USE_SNDFILE)
  find_path(SNDFILE_INCLUDE_DIR sndfile.h)
  find_library(SNDFILE_LIBRARY sndfile)
endif()

if(GREYFIT_USE_SNDFILE AND SNDFILE_INCLUDE_DIR AND SNDFILE_LIBRARY)
  add_library(greyfit_sndfile INTERFACE)
  target_include_directories(greyfit_sndfile SYSTEM INTERFACE ${SNDFILE_INCLUDE_DIR})
  target_link_libraries(greyfit_sndfile INTERFACE ${SNDFILE_LIBRARY})
  target_compile_definitions(greyfit_sndfile INTERFACE GREYFIT_HAS_SNDFILE)
else()
  message(STATUS "Building without libsndfile: the programs will not open WAV files")
endif()
