# Pinocchio brings its own Eigen and Boost, so its side is a program apart, built from its headers
# alone. It is looked for in GREYFIT_PINOCCHIO_PREFIX, the active conda environment, and the
# environment of the Python that GREYFIT_PYTHON names.
set(GREYFIT_PINOCCHIO_PREFIX "" CACHE PATH "A prefix with Pinocchio 3, a peer of the benchmarks")
get_filename_component(python_folder "$ENV{GREYFIT_PYTHON}" DIRECTORY)
find_path(GREYFIT_PINOCCHIO_INCLUDE pinocchio/algorithm/regressor.hpp
          HINTS ${GREYFIT_PINOCCHIO_PREFIX} $ENV{CONDA_PREFIX} ${python_folder}/..
          PATH_SUFFIXES include)
set(pinocchio_version "")
if(EXISTS "${GREYFIT_PINOCCHIO_INCLUDE}/pinocchio/config.hpp")
  file(STRINGS ${GREYFIT_PINOCCHIO_INCLUDE}/pinocchio/config.hpp pinocchio_version
       REGEX "define PINOCCHIO_MAJOR_VERSION")
  string(REGEX MATCH "[0-9]+" pinocchio_version "${pinocchio_version}")
endif()
if(pinocchio_version GREATER_EQUAL 3) # The peer does not compile with an older one.
  add_executable(stewart_pinocchio peers/stewart_pinocchio.cpp)
  target_compile_features(stewart_pinocchio PRIVATE cxx_std_20)
  target_include_directories(stewart_pinocchio SYSTEM PRIVATE ${GREYFIT_PINOCCHIO_INCLUDE}
                             ${GREYFIT_PINOCCHIO_INCLUDE}/eigen3)
  target_compile_options(stewart_pinocchio PRIVATE
                         $<$<BOOL:${GREYFIT_BENCHMARK_NATIVE}>:-march=native>)
  add_dependencies(stewart_rows stewart_pinocchio)
  target_compile_definitions(stewart_rows PRIVATE
                             "GREYFIT_PINOCCHIO_PEER=\"$<TARGET_FILE:stewart_pinocchio>\"")
endif()
