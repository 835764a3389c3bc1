# Each test case runs on every rank, and compares what the ranks make together with a serial run.
include(${PROJECT_SOURCE_DIR}/cmake/mpi.cmake)
if(NOT MPI_CXX_FOUND OR NOT MPIEXEC_EXECUTABLE)
  add_test(NAME "mpi: all" COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED-FOR-LACK-OF MPI")
  set_tests_properties("mpi: all" PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED-FOR-LACK-OF")
  return()
endif()

add_executable(mpi_tests executor_test.cpp)
target_link_libraries(mpi_tests PRIVATE test_support MPI::MPI_CXX)
# The work is tiny, and optimising every estimator once more would take longer than it saves.
target_compile_options(mpi_tests PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)

# Open MPI does not free its memory at the end, which is no leak of greyfit's.
function(greyfit_add_mpi_test name ranks target)
  greyfit_mpi_launcher(launcher ${ranks})
  cmake_parse_arguments(PARSE_ARGV 3 test "" "" "ARGUMENTS;PROPERTIES")
  add_test(NAME "mpi: ${name}" COMMAND ${launcher} $<TARGET_FILE:${target}> ${test_ARGUMENTS})
  add_dependencies(greyfit_tests ${target})
  set_tests_properties("mpi: ${name}" PROPERTIES TIMEOUT 300 PROCESSORS ${ranks}
                       ENVIRONMENT LSAN_OPTIONS=detect_leaks=0 ${test_PROPERTIES})
endfunction()

# Catch2 3 would otherwise shuffle the cases, and differently on each rank.
foreach(ranks 1 2 3)
  greyfit_add_mpi_test("${ranks} ranks" ${ranks} mpi_tests ARGUMENTS --order decl)
endforeach()
add_executable(mpi_single_thread single_thread.cpp)
target_link_libraries(mpi_single_thread PRIVATE greyfit_development MPI::MPI_CXX)
target_compile_options(mpi_single_thread PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
greyfit_add_mpi_test("threads are refused where MPI allows none" 1 mpi_single_thread
                     PROPERTIES PASS_REGULAR_EXPRESSION "serial, this MPI allows no threads"
                                SKIP_REGULAR_EXPRESSION "SKIPPED-FOR-LACK-OF")
if(TARGET cluster)
  greyfit_add_mpi_test("the example" 2 cluster
                       PROPERTIES PASS_REGULAR_EXPRESSION "40 springs on 2 ranks: converged")
endif()
