# These tests call what the programs have in common, in examples/support.
if(GREYFIT_BUILD_EXAMPLES)
  greyfit_add_tests(command_line ${CMAKE_CURRENT_SOURCE_DIR})
  if(TARGET command_line_tests)
    # Both folders have a support/program.hpp.
    target_include_directories(command_line_tests BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/examples)
    target_link_libraries(command_line_tests PRIVATE example_support)
    target_compile_options(command_line_tests PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
  endif()
endif()
