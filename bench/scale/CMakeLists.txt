# Jobs that need a process of their own. Building run_<job> runs one.
bayeslin_add_program(bench_stream stream.cpp)
add_custom_target(run_stream COMMAND bench_stream COMMENT "stream" USES_TERMINAL)

include(Mpi)
if(MPI_FOUND)
  bayeslin_add_program(bench_ranks ranks.cpp)
  target_link_libraries(bench_ranks PRIVATE MPI::MPI_CXX)
  add_custom_target(run_ranks COMMENT "ranks" USES_TERMINAL
                    COMMAND "${CMAKE_COMMAND}" -E env ${bayeslin_mpi_environment} "${MPIEXEC_EXECUTABLE}"
                            ${MPIEXEC_NUMPROC_FLAG} 2 ${MPIEXEC_PREFLAGS} $<TARGET_FILE:bench_ranks> ${MPIEXEC_POSTFLAGS})
else()
  add_custom_target(run_ranks COMMAND "${CMAKE_COMMAND}" -E echo "NOT RUN: CMake did not find MPI" COMMENT "ranks")
endif()
