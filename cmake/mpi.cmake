# Finds MPI for greyfit's own tests, example and benchmark.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)

# Sets RESULT to the command that starts RANKS local processes. Open MPI refuses to run as root or
# on too few cores unless told to, and other MPIs ignore these variables.
function(greyfit_mpi_launcher result ranks)
  set(settings "")
  execute_process(COMMAND id -u OUTPUT_VARIABLE user OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(user STREQUAL "0")
    list(APPEND settings OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
  endif()
  # The cores that this process may use can be fewer than the machine's, or two halves of one.
  include(ProcessorCount)
  ProcessorCount(threads)
  math(EXPR sure_cores "(${threads} + 1) / 2")
  if(ranks GREATER sure_cores)
    list(APPEND settings OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1
         OMPI_MCA_hwloc_base_binding_policy=none
         PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
  endif()
  set(${result} ${CMAKE_COMMAND} -E env ${settings} ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG}
      ${ranks} ${MPIEXEC_PREFLAGS} PARENT_SCOPE)
endfunction()
