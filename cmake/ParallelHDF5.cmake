# Finds a parallel HDF5, and refuses one that was built for another MPI: the two would link, and
# then crash at the first communicator that passes between them.

# Takes the HDF5 that the given target, if any, brings to the compiler.
macro(ckpt_use_hdf5)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_LIBRARIES ${ARGN} MPI::MPI_C)
  unset(CKPT_HDF5_SUITS CACHE)
  check_c_source_compiles([[
    #include <hdf5.h>
    #if !defined(H5_HAVE_PARALLEL) || !H5_VERSION_GE(1, 10, 5)
    #error
    #endif
    int main(void) { return H5Pset_fapl_mpio(0, MPI_COMM_WORLD, MPI_INFO_NULL); }
  ]] CKPT_HDF5_SUITS)
  cmake_pop_check_state()
  if(CKPT_HDF5_SUITS)
    set(CKPT_HAVE_HDF5 ON)
    target_link_libraries(ckpt_hdf5 INTERFACE ${ARGN} MPI::MPI_C)
    target_compile_definitions(ckpt_hdf5 INTERFACE CKPT_HAVE_HDF5)
  else()
    ckpt_go_without(HDF5 STATUS "${without_hdf5}")
  endif()
endmacro()

set(without_hdf5
  "No parallel HDF5 1.10.5 or later: ckpt-convert cannot have from-hdf5 and to-hdf5")

# Such a compiler links its own HDF5 into every program, so no other will do.
if(CKPT_COMPILER_HAS_HDF5)
  ckpt_use_hdf5()
  return()
endif()

# Debian has one for each MPI, named after it. FindHDF5 would take the default MPI's.
if(NOT HDF5_ROOT AND NOT DEFINED ENV{HDF5_ROOT} AND NOT HDF5_C_COMPILER_EXECUTABLE)
  pkg_check_modules(CKPT_HDF5 IMPORTED_TARGET hdf5-${CKPT_MPI_FAMILY})
  if(CKPT_HDF5_FOUND)
    ckpt_use_hdf5(PkgConfig::CKPT_HDF5)
    return()
  endif()
endif()

set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 COMPONENTS C)
if(NOT HDF5_FOUND OR NOT HDF5_IS_PARALLEL)
  ckpt_go_without(HDF5 STATUS "${without_hdf5}")
  return()
endif()

# Open MPI's handles are symbols, so a library that was built for it names them. MPICH's are numbers.
list(GET HDF5_C_LIBRARIES 0 hdf5_library)
if(TARGET ${hdf5_library})
  get_target_property(hdf5_library ${hdf5_library} LOCATION)
endif()
file(STRINGS ${hdf5_library} open_mpi_handle REGEX "ompi_mpi_" LIMIT_COUNT 1)
string(COMPARE NOTEQUAL "${open_mpi_handle}" "" hdf5_wants_open_mpi)
string(COMPARE EQUAL ${CKPT_MPI_FAMILY} openmpi have_open_mpi)
if(NOT hdf5_wants_open_mpi EQUAL have_open_mpi)
  message(FATAL_ERROR "HDF5 and MPI do not match: ${hdf5_library} was built for another MPI than "
    "${MPI_C_COMPILER} (${CKPT_MPI_FAMILY}). In a fresh build directory, set HDF5_ROOT or "
    "HDF5_C_COMPILER_EXECUTABLE to an HDF5 for this MPI, or configure with -DCKPT_WITH_HDF5=OFF.")
endif()

ckpt_use_hdf5(HDF5::HDF5)
