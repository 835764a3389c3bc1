# The peer is a program apart, built for this processor whatever our own flags are.
find_package(Ceres QUIET)
if(Ceres_FOUND)
  add_executable(workloads_ceres peers/workloads_ceres.cpp)
  target_link_libraries(workloads_ceres PRIVATE Ceres::ceres greyfit::greyfit)
  target_compile_options(workloads_ceres PRIVATE -O3 -march=native -fvisibility=hidden)
  add_dependencies(workloads_rows workloads_ceres)
  target_compile_definitions(workloads_rows PRIVATE
                             "GREYFIT_CERES_PEER=\"$<TARGET_FILE:workloads_ceres>\"")
endif()
