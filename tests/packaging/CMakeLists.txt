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
  set(name "packaging: A downstream project is built and run by the route ${route}")
  add_test(NAME ${name}
           COMMAND ${CMAKE_COMMAND} -DROUTE=${route} -DROOT=${PROJECT_SOURCE_DIR}
                   -DSETTINGS=${settings} -DGENERATOR=${CMAKE_GENERATOR} -DGIT=${GIT_EXECUTABLE}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/try_route.cmake)
  # The cost makes them start first, so that no core is left with one at the end.
  set_tests_properties(${name} PROPERTIES COST 100 SKIP_REGULAR_EXPRESSION "SKIPPED-FOR-LACK-OF")
endforeach()

if(GREYFIT_BUILD_EXAMPLES AND GREYFIT_INSTALL)
  add_dependencies(greyfit_tests programs)
  add_test(NAME "packaging: The command runs each program from wherever it is moved"
           COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR}
                   -DCONFIG=$<CONFIG> -P ${CMAKE_CURRENT_SOURCE_DIR}/try_command.cmake)
endif()
