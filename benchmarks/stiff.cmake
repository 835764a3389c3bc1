find_path(CVODES_INCLUDE_DIR cvodes/cvodes.h)
find_library(CVODES_LIBRARY sundials_cvodes)
if(CVODES_INCLUDE_DIR AND CVODES_LIBRARY)
  # The library holds the serial vector and the dense solver too.
  target_link_libraries(stiff_rows PUBLIC ${CVODES_LIBRARY})
  # From version 7 on, what all solvers share is a library beside it.
  cmake_path(GET CVODES_LIBRARY PARENT_PATH cvodes_folder)
  find_library(SUNDIALS_CORE_LIBRARY sundials_core PATHS ${cvodes_folder} NO_DEFAULT_PATH)
  if(SUNDIALS_CORE_LIBRARY)
    target_link_libraries(stiff_rows PUBLIC ${SUNDIALS_CORE_LIBRARY})
  endif()
  target_include_directories(stiff_rows SYSTEM PRIVATE ${CVODES_INCLUDE_DIR})
  target_compile_definitions(stiff_rows PRIVATE GREYFIT_HAS_CVODES)
endif()
# Boehm's equations are shared with the tests.
target_include_directories(stiff_rows PRIVATE ${PROJECT_SOURCE_DIR}/tests/support)
