# Most of the time that a test takes to compile goes into Eigen and the estimators, and is the same
# for every test. So the *_test.cpp files of many folders are compiled as one: see `bundles` below.
# FOLDER_tests holds one folder's tests alone, for work on that folder.

add_custom_target(greyfit_tests) # All that ctest runs.

greyfit_require(Catch2)
greyfit_require(nlohmann_json)
if(NOT Catch2_FOUND)
  return()
endif()
list(APPEND CMAKE_MODULE_PATH "${Catch2_DIR}")
include(Catch)
include(${PROJECT_SOURCE_DIR}/cmake/readers.cmake)

add_library(test_support STATIC support/main.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC greyfit_development Catch2::Catch2
                      nlohmann_json::nlohmann_json greyfit_readers)
target_compile_definitions(test_support PUBLIC
  GREYFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  GREYFIT_DATA_DIR="${GREYFIT_DATA_DIR}"
  GREYFIT_PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_compile_options(test_support PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)

# A folder with no CMakeLists.txt of its own goes into one of these.
set(bundles shared fields)
set(fields_folders equations friction modal oscillator beam stewart)

# Makes the executable if there is none yet, and adds the sources that follow.
function(greyfit_extend_tests target)
  if(NOT TARGET ${target})
    add_executable(${target})
    target_link_libraries(${target} PRIVATE test_support)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
  target_sources(${target} PRIVATE ${ARGN})
endfunction()

# greyfit_add_tests(NAME FOLDER [BUNDLE]) registers the tests of FOLDER/*_test.cpp as "NAME: ...".
function(greyfit_add_tests name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(NOT sources)
    return()
  endif()

  set(runner ${name}_tests)
  greyfit_extend_tests(${runner} ${sources})
  if(ARGC GREATER 2)
    set_target_properties(${runner} PROPERTIES EXCLUDE_FROM_ALL ON)
    set(runner ${ARGV2}_tests)
    greyfit_extend_tests(${runner} ${sources})
  endif()
  add_dependencies(greyfit_tests ${runner})
  # support/main.cpp tags each test with its file.
  list(TRANSFORM sources REPLACE "^.*/([^/]*)\\.cpp$" "[#\\1]~[.]" OUTPUT_VARIABLE tags)
  list(JOIN tags "," spec)
  catch_discover_tests(${runner} TEST_SPEC "${spec}" TEST_PREFIX "${name}: "
                       PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED-FOR-LACK-OF")
endfunction()

file(GLOB entries CONFIGURE_DEPENDS LIST_DIRECTORIES true *)
foreach(folder IN LISTS entries)
  cmake_path(GET folder FILENAME name)
  if(EXISTS ${folder}/CMakeLists.txt)
    add_subdirectory(${name})
  elseif(name IN_LIST fields_folders)
    greyfit_add_tests(${name} ${folder} fields)
  elseif(IS_DIRECTORY ${folder})
    greyfit_add_tests(${name} ${folder} shared)
  endif()
endforeach()

# More optimisation would take longer than it saves. The programs keep the build's own level.
foreach(bundle IN LISTS bundles)
  if(TARGET ${bundle}_tests AND CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    set(flags -O1)
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND Eigen3_VERSION VERSION_GREATER_EQUAL 5)
      # At this level g++ 12 takes a variable in Eigen's dot product for uninitialised.
      list(APPEND flags -Wno-maybe-uninitialized)
    endif()
    target_compile_options(${bundle}_tests PRIVATE "$<$<CONFIG:Release>:${flags}>")
  endif()
endforeach()
