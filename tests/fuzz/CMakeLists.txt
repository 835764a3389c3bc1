# libFuzzer targets, under ASan and UBSan. They need Clang:
#
#     cmake -B build/fuzz -DCMAKE_CXX_COMPILER=clang++ -DGREYFIT_BUILD_FUZZERS=ON
#     cmake --build build/fuzz --target fuzzers
#     mkdir corpus && build/fuzz/bin/fuzz_lvm corpus tests/fuzz/seeds/lvm -max_total_time=600
option(GREYFIT_BUILD_FUZZERS "Build the libFuzzer targets" OFF)
if(NOT GREYFIT_BUILD_FUZZERS)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "GREYFIT_BUILD_FUZZERS needs Clang")
endif()

add_library(fuzz_settings INTERFACE)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzz_settings INTERFACE ${sanitizers} -O1 -g1 -UNDEBUG -D_GLIBCXX_ASSERTIONS)
target_link_options(fuzz_settings INTERFACE ${sanitizers})
# Header-only, so that these flags reach the library's bodies.
target_link_libraries(fuzz_settings INTERFACE greyfit::greyfit)

add_library(fuzz_records STATIC records.cpp)
target_link_libraries(fuzz_records PUBLIC fuzz_settings)

add_custom_target(fuzzers)
foreach(name IN ITEMS delimited lvm uff estimate_json model)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_records)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
