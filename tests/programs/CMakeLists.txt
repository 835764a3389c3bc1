# These tests run the example programs as a user would.
if(GREYFIT_BUILD_EXAMPLES)
  greyfit_add_tests(programs ${CMAKE_CURRENT_SOURCE_DIR})
  if(TARGET programs_tests)
    get_target_property(programs examples MANUALLY_ADDED_DEPENDENCIES)
    if(NOT IS_DIRECTORY ${GREYFIT_DATA_DIR})
      list(REMOVE_ITEM programs emps hammer_test pendulum tanks) # Every test of these is skipped.
    endif()
    add_dependencies(programs_tests ${programs})
    # The programs do the work.
    target_compile_options(programs_tests PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
  endif()
endif()
