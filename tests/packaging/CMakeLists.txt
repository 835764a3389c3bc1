# Each route by which a project can use greyfit, tried from a folder outside the checkout.
find_package(Git QUIET)

# The downstream project finds the same libraries as this build did.
set(settings ${CMAKE_CURRENT_BINARY_DIR}/settings.cmake)
file(WRITE ${settings} "")
foreach(name CMAKE_CXX_COMPILER CMAKE_MAKE_PROGRAM Eigen3_DIR Boost_DIR Boost_INCLUDE_DIR
             Boost_NO_BOOST_CMAKE)
  if(${name})
    file(APPEND ${settings} "set(${name} [==[${${name}}]==] CACHE STRING \"\")\n")
  endif()
endforeach()

foreach(route install archive subdirectory fetch)
  set(name "packaging: A downstream project fits a curve by the route ${route}")
  add_test(NAME ${name}
           COMMAND ${CMAKE_COMMAND} -DROUTE=${route} -DROOT=${PROJECT_SOURCE_DIR}
                   -DSETTINGS=${settings} -DGENERATOR=${CMAKE_GENERATOR} -DGIT=${GIT_EXECUTABLE}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/try_route.cmake)
  # The cost makes them start first, so that no core is left with one at the end.
  set_tests_properties(${name} PROPERTIES COST 100 SKIP_REGULAR_EXPRESSION "SKIPPED-FOR-LACK-OF")
endforeach()
