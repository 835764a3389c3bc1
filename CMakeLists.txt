cmake_minimum_required(VERSION 3.21)
project(greyfit VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Physical parameters of mechanical systems, with honest error bars")

option(GREYFIT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(GREYFIT_BUILD_EXAMPLES "Build the example programs" ${PROJECT_IS_TOP_LEVEL})
option(GREYFIT_BUILD_BENCHMARKS "Build the benchmarks" OFF)

include(cmake/dependencies.cmake)

add_library(greyfit INTERFACE)
add_library(greyfit::greyfit ALIAS greyfit)
target_compile_features(greyfit INTERFACE cxx_std_20)
target_include_directories(greyfit INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(greyfit INTERFACE Eigen3::Eigen Boost::headers Threads::Threads)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/development.cmake)
  if(GREYFIT_BUILD_EXAMPLES)
    add_subdirectory(examples)
  endif()
  if(GREYFIT_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
  endif()
  if(GREYFIT_BUILD_BENCHMARKS)
    add_subdirectory(benchmarks)
  endif()
endif()
