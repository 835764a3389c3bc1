include(${PROJECT_SOURCE_DIR}/cmake/mpi.cmake)
if(MPI_CXX_FOUND AND MPIEXEC_EXECUTABLE)
  add_executable(population_ranks peers/population_ranks.cpp)
  target_link_libraries(population_ranks PRIVATE greyfit_development MPI::MPI_CXX)
  add_dependencies(population_rows population_ranks)

  greyfit_mpi_launcher(launcher 2)
  list(JOIN launcher "\",\"" words)
  target_compile_definitions(population_rows PRIVATE
    "GREYFIT_TWO_RANKS_COMMAND=\"${words}\",\"$<TARGET_FILE:population_ranks>\"")
endif()
