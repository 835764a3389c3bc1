# Asking for Eigen 3.4 by version would reject Eigen 5.
find_package(Eigen3 REQUIRED NO_MODULE)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "greyfit needs Eigen 3.4 or later, not ${Eigen3_VERSION}")
endif()
find_package(Boost 1.74 REQUIRED)
find_package(Threads REQUIRED)
