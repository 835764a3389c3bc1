# NAME.cpp is a short example that needs the library alone. NAME/ is a program with a command
# line. A folder with its own CMakeLists.txt has an optional dependency, and decides for itself.
greyfit_require(CLI11)
greyfit_require(nlohmann_json)
include(${PROJECT_SOURCE_DIR}/cmake/readers.cmake)

add_custom_target(examples) # The programs and the short examples.
add_custom_target(programs) # What is installed.
add_custom_target(studies) # What `./run demo` runs; one target, so that Make builds them at once.

# A target's files are compiled as one, since they share Eigen and the JSON library.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_library(example_settings INTERFACE)
target_include_directories(example_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(example_settings INTERFACE greyfit_development nlohmann_json::nlohmann_json)

# Optimising the plumbing would take longer than it ever runs.
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
set(plumbing ${support})
set(plumbing_names "/(command_line|file_guard|json_input|own_files|program)\\.cpp$")
list(FILTER plumbing INCLUDE REGEX ${plumbing_names})
list(FILTER support EXCLUDE REGEX ${plumbing_names})
add_library(example_plumbing OBJECT ${plumbing})
target_compile_options(example_plumbing PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
add_library(example_support STATIC ${support} $<TARGET_OBJECTS:example_plumbing>)
foreach(target example_plumbing example_support)
  target_compile_definitions(${target} PRIVATE GREYFIT_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${target} PUBLIC example_settings PRIVATE CLI11::CLI11 greyfit_readers)
endforeach()

# The linker keeps the first copy of a template that it meets, and the plumbing's strings would halve
# the speed of the readers. CMake would put the target last, so its file is named.
if(NOT GREYFIT_HEADER_ONLY)
  set(library_first $<TARGET_FILE:greyfit_compiled>)
endif()

set(programs "")
file(GLOB mains CONFIGURE_DEPENDS */main.cpp)
foreach(main IN LISTS mains)
  cmake_path(GET main PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  if(EXISTS ${folder}/CMakeLists.txt)
    add_subdirectory(${name} EXCLUDE_FROM_ALL)
    continue()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${library_first} example_support)
  list(APPEND programs ${name})
endforeach()
add_dependencies(programs ${programs})
add_dependencies(examples ${programs})
add_dependencies(studies oscillator beam_column stewart)

file(GLOB short_examples CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS short_examples)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE greyfit_development)
  add_dependencies(examples ${name})
endforeach()

include(${PROJECT_SOURCE_DIR}/cmake/command.cmake)
