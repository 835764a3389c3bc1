# Settings for greyfit's own tests, examples and benchmarks. None of them reach its users.
option(GREYFIT_WARNINGS_AS_ERRORS "Fail on a compiler warning" OFF)
option(GREYFIT_HEADER_ONLY "Build the tests and examples without greyfit::compiled" OFF)
option(GREYFIT_UNITY_BUILD "Compile greyfit::compiled in a few parts, not job by job" ON)
set(GREYFIT_DATA_DIR "${PROJECT_SOURCE_DIR}/../shared/data" CACHE PATH
    "The measured data; tests and benchmarks that need it are skipped without it")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
# Each target is one file or a few, so a precompiled header of its own would not repay its time.
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# Large files share Eigen's templates, so a first build is faster and a rebuild slower.
set_target_properties(greyfit_compiled PROPERTIES UNITY_BUILD ${GREYFIT_UNITY_BUILD})

add_library(greyfit_development INTERFACE)
if(GREYFIT_HEADER_ONLY)
  target_link_libraries(greyfit_development INTERFACE greyfit::greyfit)
else()
  # Through greyfit::compiled, which is imported, the headers would give no warnings.
  target_link_libraries(greyfit_development INTERFACE greyfit_compiled)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  target_compile_options(greyfit_development INTERFACE -Wall -Wextra -Wpedantic
                         $<$<BOOL:${GREYFIT_WARNINGS_AS_ERRORS}>:-Werror>)
  target_compile_options(greyfit_compiled PRIVATE
                         $<TARGET_PROPERTY:greyfit_development,INTERFACE_COMPILE_OPTIONS>)
endif()
