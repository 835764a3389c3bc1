# The programs are compiled as one file and without optimisation: their problems are tiny, so the
# time goes into compiling the library. See README.md.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(compatibility ${sources})
target_link_libraries(compatibility PRIVATE greyfit_development)
target_compile_options(compatibility PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
set_target_properties(compatibility PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(greyfit_tests compatibility)

add_test(NAME "compatibility: Programs and files of earlier releases still work"
         COMMAND compatibility ${CMAKE_CURRENT_SOURCE_DIR}/saved ${CMAKE_CURRENT_BINARY_DIR}/written)
