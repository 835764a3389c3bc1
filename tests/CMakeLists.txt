# Each folder of *_test.cpp files becomes one executable, FOLDER_tests. Its files are compiled
# as one, so that Eigen and the estimators are instantiated once for the folder.
option(GREYFIT_UNITY_TESTS "Compile each folder of tests as one file" ON)

greyfit_require(Catch2)
greyfit_require(nlohmann_json)
if(NOT Catch2_FOUND)
  return()
endif()
list(APPEND CMAKE_MODULE_PATH "${Catch2_DIR}")
include(Catch)

add_library(test_support STATIC support/main.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC greyfit_development Catch2::Catch2
                                          nlohmann_json::nlohmann_json)
target_compile_definitions(test_support PUBLIC
  GREYFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  GREYFIT_DATA_DIR="${GREYFIT_DATA_DIR}"
  GREYFIT_PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

# Makes NAME_tests from the *_test.cpp files in FOLDER.
function(greyfit_add_tests name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support)
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ${GREYFIT_UNITY_TESTS}
                                                 UNITY_BUILD_BATCH_SIZE 0)
  catch_discover_tests(${name}_tests TEST_PREFIX "${name}: "
                       PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED-FOR-LACK-OF")
endfunction()

file(GLOB entries CONFIGURE_DEPENDS LIST_DIRECTORIES true *)
foreach(folder IN LISTS entries)
  cmake_path(GET folder FILENAME name)
  if(EXISTS ${folder}/CMakeLists.txt)
    add_subdirectory(${name})
  elseif(IS_DIRECTORY ${folder})
    greyfit_add_tests(${name} ${folder})
  endif()
endforeach()
