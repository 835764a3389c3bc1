# Checks of the source tree itself. Each is a CMake script that takes the tree as ROOT.

# Runs SCRIPT on the project, and on a small tree with one FAULT, which it must name.
function(greyfit_check_tree script title fault)
  set(command ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/${script}.cmake)
  list(INSERT command 1 -DROOT=${PROJECT_SOURCE_DIR})
  add_test(NAME "project: ${title}" COMMAND ${command})
  list(TRANSFORM command REPLACE "^-DROOT=.*" -DROOT=${faulty} AT 1)
  add_test(NAME "project: the ${script} check finds a fault" COMMAND ${command})
  set_tests_properties("project: the ${script} check finds a fault"
                       PROPERTIES PASS_REGULAR_EXPRESSION "CMake Error.*${fault}")
endfunction()

set(faulty ${CMAKE_CURRENT_BINARY_DIR}/faulty)
file(WRITE ${faulty}/include/greyfit/greyfit.hpp "#include \"greyfit/core/a.hpp\"\n")
file(WRITE ${faulty}/include/greyfit/core/a.hpp "")
file(WRITE ${faulty}/include/greyfit/beam/b.hpp
     "\nnamespace greyfit::detail {\nauto b = \"µ\";\n}  // namespace greyfit::detail\n")
file(WRITE ${faulty}/include/greyfit/detail/modal/c.hpp "#include \"greyfit/detail/beam/d.hpp\"\n")
file(WRITE ${faulty}/examples/b.cpp "auto b = greyfit::detail::b;\n")
file(WRITE ${faulty}/examples/a.cpp "int a = 1;\nint b = 2;\nint c = 3;\n")
file(WRITE ${faulty}/README.md "```cpp\nint a = 1;\nint c = 3;\n```\n")

greyfit_check_tree(layers "Includes point one way" "detail/modal/c.hpp")
greyfit_check_tree(internals "No wholly internal header lies outside detail" "beam/b.hpp")
greyfit_check_tree(examples "No example uses the internals" "examples/b.cpp")
greyfit_check_tree(literals "The code of the library is ASCII" "beam/b.hpp")
greyfit_check_tree(umbrella "greyfit.hpp includes everything that is not opt-in" "beam/b.hpp")
greyfit_check_tree(excerpts "The code in the docs is taken from examples and tests" "README.md")

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  set(folders "$<TARGET_PROPERTY:test_support,INCLUDE_DIRECTORIES>")
  add_test(NAME "project: A model that misses the concept gets a short error"
           COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER}
                   "-DFLAGS=-DGREYFIT_COMPILED;-I$<JOIN:${folders},;-I>"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/short_error.cmake)
endif()
