# ckpt_find_mpi_family(VARIABLE): which binary interface MPI::MPI_C has: mpich (as also Intel MPI,
# MVAPICH and Cray MPICH), openmpi or other. Code built for one crashes on another.

include(CheckSymbolExists)
include(CMakePushCheckState)

function(ckpt_find_mpi_family variable)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
  set(CMAKE_REQUIRED_QUIET ON)
  check_symbol_exists(OPEN_MPI mpi.h CKPT_MPI_IS_OPENMPI)
  check_symbol_exists(MPICH_VERSION mpi.h CKPT_MPI_IS_MPICH)
  cmake_pop_check_state()
  if(CKPT_MPI_IS_OPENMPI)
    set(${variable} openmpi PARENT_SCOPE)
  elseif(CKPT_MPI_IS_MPICH)
    set(${variable} mpich PARENT_SCOPE)
  else()
    set(${variable} other PARENT_SCOPE)
  endif()
endfunction()
