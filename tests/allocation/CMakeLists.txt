# These tests count allocations through the linker, so they have an executable of their own.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  greyfit_add_tests(allocation ${CMAKE_CURRENT_SOURCE_DIR})
  if(TARGET allocation_tests)
    target_link_options(allocation_tests PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=_Znwm)
  endif()
endif()
