cmake_minimum_required(VERSION 3.21)
project(downstream LANGUAGES CXX)
add_executable(fit fit.cpp)
add_executable(fit_compiled EXCLUDE_FROM_ALL fit.cpp)
add_executable(fit_mismatched EXCLUDE_FROM_ALL fit.cpp)

if(ROUTE STREQUAL subdirectory)
  add_subdirectory(${CHECKOUT} greyfit)
elseif(ROUTE STREQUAL fetch)
  include(FetchContent)
  FetchContent_Declare(greyfit GIT_REPOSITORY file://${CHECKOUT} GIT_TAG release)
  FetchContent_MakeAvailable(greyfit)
else()
  # As for a project that requires CMake 3.30, and a Boost that came without its CMake files.
  if(ROUTE STREQUAL archive)
    file(WRITE ${CMAKE_BINARY_DIR}/modules/FindBoost.cmake "message(FATAL_ERROR \"It is gone\")")
    set(CMAKE_MODULE_PATH ${CMAKE_BINARY_DIR}/modules)
    set(Boost_NO_BOOST_CMAKE ON)
  endif()
  find_package(greyfit 0.1 REQUIRED)
  find_package(greyfit 0.1 REQUIRED) # Several folders of one project may each ask for it.
endif()
target_link_libraries(fit PRIVATE greyfit::greyfit)
target_link_libraries(fit_compiled PRIVATE greyfit::compiled)

# This changes how Eigen allocates, as -march can.
target_compile_definitions(fit_mismatched PRIVATE EIGEN_MAX_ALIGN_BYTES=64)
target_link_libraries(fit_mismatched PRIVATE greyfit::compiled)
set_target_properties(fit_mismatched PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

if(greyfit_SOURCE_DIR)
  get_directory_property(targets DIRECTORY ${greyfit_SOURCE_DIR} BUILDSYSTEM_TARGETS)
  get_directory_property(folders DIRECTORY ${greyfit_SOURCE_DIR} SUBDIRECTORIES)
  if(folders OR NOT targets STREQUAL "greyfit;greyfit_compiled")
    message(FATAL_ERROR "greyfit brought along: ${targets} ${folders}")
  endif()
endif()

# Two files that include everything must link. That is slow to compile, so one route shows it, and
# the second object file is a copy of the first.
if(ROUTE STREQUAL install)
  add_library(everything OBJECT everything.cpp)
  target_link_libraries(everything PRIVATE greyfit::greyfit)
  set(again ${CMAKE_CURRENT_BINARY_DIR}/again${CMAKE_CXX_OUTPUT_EXTENSION})
  add_custom_command(OUTPUT ${again} DEPENDS everything $<TARGET_OBJECTS:everything>
                     COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:everything> ${again})
  target_sources(fit PRIVATE $<TARGET_OBJECTS:everything> ${again})
endif()
