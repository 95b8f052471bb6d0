# Finds MPI for the project's own programs, and says how to run them on this machine alone.
set(MPI_CXX_SKIP_MPICXX ON) # The library calls MPI's C interface.
find_package(MPI QUIET COMPONENTS CXX)

# Open MPI's settings, which other implementations ignore.
set(bayeslin_mpi_environment
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 # As in a container.
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe # More ranks than cores.
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=127.0.0.0/8 # Shared memory and loopback only.
    OMPI_MCA_plm_rsh_agent=false # There may be no ssh, and none is needed.
    OMPI_MCA_btl_vader_single_copy_mechanism=none) # Containers may forbid reading another process's memory.
