cmake_minimum_required(VERSION 3.21)
project(downstream LANGUAGES CXX)
add_executable(fit fit.cpp)

if(ROUTE STREQUAL subdirectory)
  add_subdirectory(${CHECKOUT} greyfit)
elseif(ROUTE STREQUAL fetch)
  include(FetchContent)
  FetchContent_Declare(greyfit GIT_REPOSITORY file://${CHECKOUT} GIT_TAG release)
  FetchContent_MakeAvailable(greyfit)
else()
  find_package(greyfit 0.1 REQUIRED)
endif()
target_link_libraries(fit PRIVATE greyfit::greyfit)

if(greyfit_SOURCE_DIR)
  get_directory_property(targets DIRECTORY ${greyfit_SOURCE_DIR} BUILDSYSTEM_TARGETS)
  get_directory_property(folders DIRECTORY ${greyfit_SOURCE_DIR} SUBDIRECTORIES)
  if(folders OR NOT targets STREQUAL "greyfit")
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
