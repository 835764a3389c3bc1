# Defines greyfit_workbook if libzip and pugixml are installed. Whatever links it may include
# greyfit/io/workbook.hpp and greyfit/io/npz.hpp, and sees the macro GREYFIT_HAS_WORKBOOK.
include_guard(GLOBAL)
option(GREYFIT_USE_WORKBOOK "Open .xlsx and .npz files in the programs, if libzip and pugixml are found" ON)

if(GREYFIT_USE_WORKBOOK)
  find_path(LIBZIP_INCLUDE_DIR zip.h)
  find_library(LIBZIP_LIBRARY zip)
  find_path(PUGIXML_INCLUDE_DIR pugixml.hpp)
  find_library(PUGIXML_LIBRARY pugixml)
endif()

if(GREYFIT_USE_WORKBOOK AND LIBZIP_INCLUDE_DIR AND LIBZIP_LIBRARY AND PUGIXML_INCLUDE_DIR
   AND PUGIXML_LIBRARY)
  add_library(greyfit_workbook INTERFACE)
  target_include_directories(greyfit_workbook SYSTEM INTERFACE ${LIBZIP_INCLUDE_DIR}
                                                               ${PUGIXML_INCLUDE_DIR})
  target_link_libraries(greyfit_workbook INTERFACE ${LIBZIP_LIBRARY} ${PUGIXML_LIBRARY})
  target_compile_definitions(greyfit_workbook INTERFACE GREYFIT_HAS_WORKBOOK)
else()
  message(STATUS "Building without libzip and pugixml: the programs will not open .xlsx or .npz files")
endif()
