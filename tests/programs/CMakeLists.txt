# These tests run the example programs as a user would.
if(GREYFIT_BUILD_EXAMPLES)
  greyfit_add_tests(programs ${CMAKE_CURRENT_SOURCE_DIR})
  if(TARGET programs_tests)
    add_dependencies(programs_tests examples)
  endif()
endif()
