find_package(Ceres QUIET)
if(Ceres_FOUND)
  target_link_libraries(ceres_rows PUBLIC Ceres::ceres)
  target_compile_definitions(ceres_rows PRIVATE GREYFIT_HAS_CERES)
  # The installed Ceres aligns Eigen's memory for another processor, so it must not see our copies
  # of Eigen's inline functions.
  target_compile_options(bench_support PUBLIC -fvisibility=hidden)
endif()
# NIST's formulas are shared with the tests.
target_include_directories(ceres_rows PRIVATE ${PROJECT_SOURCE_DIR}/tests/support)
