# NAME.cpp is a short example that needs the library alone. NAME/ is a program with a command
# line. A folder with its own CMakeLists.txt has an optional dependency, and decides for itself.
greyfit_require(CLI11)
greyfit_require(nlohmann_json)

add_custom_target(examples)
add_custom_target(studies) # What `./run demo` runs; one target, so that Make builds them at once.

file(GLOB short_examples CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS short_examples)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE greyfit_development)
  add_dependencies(examples ${name})
endforeach()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(example_support STATIC ${support_sources})
target_include_directories(example_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(example_support PRIVATE GREYFIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(example_support PUBLIC greyfit_development nlohmann_json::nlohmann_json
                                      PRIVATE CLI11::CLI11)
include(${PROJECT_SOURCE_DIR}/cmake/matio.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/sndfile.cmake)
target_link_libraries(example_support PRIVATE $<TARGET_NAME_IF_EXISTS:greyfit_matio>
                                              $<TARGET_NAME_IF_EXISTS:greyfit_sndfile>)
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  # Optimising these would take longer than they ever run.
  set_source_files_properties(support/command_line.cpp support/file_guard.cpp
                              support/json_input.cpp support/program.cpp
                              PROPERTIES COMPILE_OPTIONS -O0)
endif()

file(GLOB programs CONFIGURE_DEPENDS */main.cpp)
foreach(main IN LISTS programs)
  cmake_path(GET main PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  if(EXISTS ${folder}/CMakeLists.txt)
    add_subdirectory(${name})
    continue()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE example_support)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_dependencies(examples ${name})
  if(name MATCHES "^(oscillator|beam_column|stewart)$")
    add_dependencies(studies ${name})
  endif()
endforeach()
