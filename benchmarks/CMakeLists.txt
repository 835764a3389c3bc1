# Each NAME.cpp registers rows of one table. greyfit_benchmarks holds them all; bench_NAME holds
# one file's. A NAME.cmake beside it finds that file's optional peers.
option(GREYFIT_BENCHMARK_NATIVE "Build both sides for this processor" OFF)

greyfit_require(benchmark)

add_library(bench_support OBJECT support/main.cpp support/peers.cpp)
target_include_directories(bench_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_support PUBLIC greyfit_development benchmark::benchmark)
# The flag changes how Eigen allocates, so the library and all that links it must share it.
target_compile_options(greyfit_compiled PUBLIC $<$<BOOL:${GREYFIT_BENCHMARK_NATIVE}>:-march=native>)
if(GREYFIT_BENCHMARK_NATIVE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ 12 warns of its own AVX-512 intrinsics, for thousands of lines.
  target_compile_options(greyfit_development INTERFACE -Wno-maybe-uninitialized -Wno-uninitialized)
endif()
target_compile_definitions(bench_support PRIVATE GREYFIT_DATA_DIR="${GREYFIT_DATA_DIR}"
                           GREYFIT_PEER_DIR="${CMAKE_CURRENT_SOURCE_DIR}/peers")

add_executable(greyfit_benchmarks)
target_link_libraries(greyfit_benchmarks PRIVATE bench_support)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_library(${name}_rows OBJECT ${source})
  target_link_libraries(${name}_rows PUBLIC bench_support)
  include(${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake OPTIONAL)
  add_executable(bench_${name} EXCLUDE_FROM_ALL)
  target_link_libraries(bench_${name} PRIVATE ${name}_rows bench_support)
  target_link_libraries(greyfit_benchmarks PRIVATE ${name}_rows)
endforeach()
