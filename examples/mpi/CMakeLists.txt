include(Mpi)
if(MPI_FOUND)
  bayeslin_add_example(mpi_fit "${CMAKE_COMMAND}" -E env ${bayeslin_mpi_environment} "${MPIEXEC_EXECUTABLE}"
                       ${MPIEXEC_NUMPROC_FLAG} 3 ${MPIEXEC_PREFLAGS})
  target_link_libraries(example_mpi_fit PRIVATE MPI::MPI_CXX)
else()
  add_custom_target(run_example_mpi_fit COMMAND "${CMAKE_COMMAND}" -E echo "NOT RUN: CMake did not find MPI"
                    COMMENT "mpi_fit")
  add_dependencies(run_examples run_example_mpi_fit)
endif()
