greyfit_add_tests(io ${CMAKE_CURRENT_SOURCE_DIR})

include(${PROJECT_SOURCE_DIR}/cmake/matio.cmake)
if(TARGET greyfit_matio)
  target_link_libraries(io_tests PRIVATE greyfit_matio)
endif()
