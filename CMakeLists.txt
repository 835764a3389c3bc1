cmake_minimum_required(VERSION 3.21)
project(greyfit VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Physical parameters of mechanical systems, with honest error bars")

option(GREYFIT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(GREYFIT_BUILD_EXAMPLES "Build the example programs" ${PROJECT_IS_TOP_LEVEL})
option(GREYFIT_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(GREYFIT_INSTALL "Install the headers, the CMake package and any programs" ${PROJECT_IS_TOP_LEVEL})

include(cmake/dependencies.cmake)

add_library(greyfit INTERFACE)
add_library(greyfit::greyfit ALIAS greyfit)
target_compile_features(greyfit INTERFACE cxx_std_20)
target_include_directories(greyfit INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(greyfit INTERFACE Eigen3::Eigen Boost::headers Threads::Threads)
include(cmake/xbyak.cmake)

include(cmake/compiled.cmake)
greyfit_add_compiled(${PROJECT_SOURCE_DIR}/include)

if(GREYFIT_INSTALL)
  include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/development.cmake)
  include(cmake/reference.cmake)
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
