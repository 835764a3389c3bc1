cmake_minimum_required(VERSION 3.21)
project(downstream LANGUAGES CXX)

if(ROUTE STREQUAL subdirectory)
  add_subdirectory(${CHECKOUT} greyfit)
elseif(ROUTE STREQUAL fetch)
  include(FetchContent)
  FetchContent_Declare(greyfit GIT_REPOSITORY file://${CHECKOUT} GIT_TAG release)
  FetchContent_MakeAvailable(greyfit)
elseif(ROUTE STREQUAL wrapped)
  find_package(wrapper REQUIRED)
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

add_executable(fit EXCLUDE_FROM_ALL fit.cpp)
add_executable(small small.cpp)
add_executable(small_compiled EXCLUDE_FROM_ALL small.cpp)
target_link_libraries(fit PRIVATE greyfit::greyfit)
target_link_libraries(small PRIVATE greyfit::greyfit)
if(ROUTE STREQUAL wrapped)
  target_link_libraries(small_compiled PRIVATE wrapper::wrapper)
else()
  target_link_libraries(small_compiled PRIVATE greyfit::compiled)

  # A library that links greyfit::compiled, and has a package of its own.
  add_library(wrapper INTERFACE)
  target_link_libraries(wrapper INTERFACE greyfit::compiled)
  file(WRITE ${CMAKE_BINARY_DIR}/wrapper-config.cmake [[
    include(CMakeFindDependencyMacro)
    find_dependency(greyfit)
    include(${CMAKE_CURRENT_LIST_DIR}/wrapper-targets.cmake)]])
  install(TARGETS wrapper EXPORT wrapper-targets)
  install(EXPORT wrapper-targets NAMESPACE wrapper:: DESTINATION share/cmake/wrapper)
  install(FILES ${CMAKE_BINARY_DIR}/wrapper-config.cmake DESTINATION share/cmake/wrapper)
endif()

# This changes how Eigen allocates, as -march can.
add_executable(mismatched EXCLUDE_FROM_ALL small.cpp)
target_compile_definitions(mismatched PRIVATE EIGEN_MAX_ALIGN_BYTES=64)
target_link_libraries(mismatched PRIVATE greyfit::compiled)

# The precompiled header takes longer than all the rest, so one route tries it.
set_target_properties(mismatched PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
if(NOT ROUTE STREQUAL fetch)
  set_target_properties(small_compiled PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()

if(greyfit_SOURCE_DIR)
  get_directory_property(targets DIRECTORY ${greyfit_SOURCE_DIR} BUILDSYSTEM_TARGETS)
  get_directory_property(folders DIRECTORY ${greyfit_SOURCE_DIR} SUBDIRECTORIES)
  if(folders OR NOT targets STREQUAL "greyfit;greyfit_compiled")
    message(FATAL_ERROR "greyfit brought along: ${targets} ${folders}")
  endif()
endif()
