# Finds what ckpt builds on. A missing optional library switches off its feature and nothing else,
# unless CKPT_REQUIRE_FEATURES is on.
#
# Targets:   ckpt_dependencies (threads, xxHash, codecs, ISA-L; defines CKPT_HAVE_ZSTD, CKPT_HAVE_LZ4,
#            CKPT_HAVE_ISAL and CKPT_HAVE_XXH_DISPATCH),
#            ckpt_hdf5 (defines CKPT_HAVE_HDF5; empty without HDF5), ckpt_png (the same for CKPT_HAVE_PNG),
#            MPI::MPI_C, MPI::MPI_Fortran, PkgConfig::JANSSON, PkgConfig::CRITERION
# Variables: CKPT_HAVE_MPI, CKPT_HAVE_HDF5, CKPT_HAVE_FORTRAN, CKPT_MPI_FAMILY (mpich, openmpi or
#            other), and ckpt_dependencies' libraries as an installed ckpt names them:
#            CKPT_LIBRARY_FILES, CKPT_PKG_CONFIG_MODULES

include(CheckCSourceCompiles)
include(CMakePushCheckState)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

macro(ckpt_require prefix module debian_package otherwise)
  pkg_check_modules(${prefix} IMPORTED_TARGET ${module})
  if(NOT ${prefix}_FOUND)
    message(FATAL_ERROR "pkg-config cannot find ${module}. Install it (${debian_package} on Debian) "
      "or add its prefix to CMAKE_PREFIX_PATH${otherwise}.")
  endif()
endmacro()

# ckpt_go_without(FEATURE LEVEL TEXT...): says that CKPT_WITH_FEATURE is on, and cannot be had.
if(CKPT_REQUIRE_FEATURES)
  function(ckpt_go_without feature level)
    message(FATAL_ERROR "CKPT_WITH_${feature} is on, and CKPT_REQUIRE_FEATURES insists on it. " ${ARGN})
  endfunction()
else()
  function(ckpt_go_without feature level)
    message(${level} ${ARGN})
  endfunction()
endif()

# A wrapper such as Cray's cc or h5pcc.
check_c_source_compiles([[
  #include <hdf5.h>
  int main(void) { return H5open(); }
]] CKPT_COMPILER_HAS_HDF5)
if(CKPT_COMPILER_HAS_HDF5)
  # h5pcc moves archives behind the shared libraries that they need.
  add_link_options(LINKER:--no-as-needed)
endif()

# ---- Checksums, codecs and parity ----

add_library(ckpt_dependencies INTERFACE)
target_link_libraries(ckpt_dependencies INTERFACE Threads::Threads m)
set(CKPT_LIBRARY_FILES m)
set(CKPT_PKG_CONFIG_MODULES "")

macro(ckpt_depend_on prefix module)
  target_link_libraries(ckpt_dependencies INTERFACE PkgConfig::${prefix})
  list(APPEND CKPT_LIBRARY_FILES ${${prefix}_LINK_LIBRARIES})
  list(APPEND CKPT_PKG_CONFIG_MODULES ${module})
endmacro()

ckpt_require(XXHASH libxxhash>=0.8.0 libxxhash-dev "")
ckpt_depend_on(XXHASH libxxhash)
ckpt_require(CKPT_ZLIB zlib zlib1g-dev "")
ckpt_depend_on(CKPT_ZLIB zlib)

foreach(library IN ITEMS ZSTD LZ4 ISAL)
  string(TOLOWER lib${library} module)
  if(CKPT_WITH_${library})
    pkg_check_modules(CKPT_${library} IMPORTED_TARGET ${module})
  endif()
  if(CKPT_WITH_${library} AND CKPT_${library}_FOUND)
    ckpt_depend_on(CKPT_${library} ${module})
    target_compile_definitions(ckpt_dependencies INTERFACE CKPT_HAVE_${library})
  elseif(CKPT_WITH_${library})
    ckpt_go_without(${library} STATUS "pkg-config cannot find ${module}")
  endif()
endforeach()

# Only some builds of xxHash have the entry points that choose a vector width at run time.
cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::XXHASH)
check_c_source_compiles([[
  #include <xxh_x86dispatch.h>
  int main(void) { return (int)(XXH3_64bits_dispatch("", 0) + XXH3_128bits_dispatch("", 0).low64); }
]] CKPT_HAVE_XXH_DISPATCH)
cmake_pop_check_state()
if(CKPT_HAVE_XXH_DISPATCH)
  target_compile_definitions(ckpt_dependencies INTERFACE CKPT_HAVE_XXH_DISPATCH)
endif()

# ---- MPI ----

# Debian installs several MPIs side by side, and FindMPI picks each program on its own: given only
# mpicc.mpich, it would pair that with Open MPI's launcher and Fortran compiler.
if(NOT MPI_EXECUTABLE_SUFFIX AND MPI_C_COMPILER MATCHES "mpicc(\\.[a-z]+)$")
  set(MPI_EXECUTABLE_SUFFIX ${CMAKE_MATCH_1})
endif()
set(CKPT_HAVE_MPI OFF)
if(CKPT_WITH_MPI)
  # An MPI that was asked for by name must work.
  if(MPI_C_COMPILER OR MPI_EXECUTABLE_SUFFIX OR MPI_HOME)
    set(mpi_is_required REQUIRED)
  endif()
  find_package(MPI 3.0 ${mpi_is_required} COMPONENTS C)
  if(MPI_C_FOUND)
    set(CKPT_HAVE_MPI ON)
    include(${CMAKE_CURRENT_LIST_DIR}/MPIFamily.cmake)
    ckpt_find_mpi_family(CKPT_MPI_FAMILY)
  else()
    ckpt_go_without(MPI WARNING
      "No MPI was found, so only libckpt_serial, ckpt-inspect and ckpt-edit can be built. "
      "Install one (libmpich-dev on Debian), or configure with -DCKPT_WITH_MPI=OFF.")
  endif()
endif()

set(CKPT_HAVE_FORTRAN OFF)
if(CKPT_HAVE_MPI AND CKPT_WITH_FORTRAN AND CMAKE_Fortran_COMPILER_LOADED)
  find_package(MPI COMPONENTS Fortran)
  set(CKPT_HAVE_FORTRAN ${MPI_Fortran_FOUND})
endif()
if(CKPT_HAVE_MPI AND CKPT_WITH_FORTRAN AND NOT CKPT_HAVE_FORTRAN)
  ckpt_go_without(FORTRAN STATUS "No Fortran module: it needs a compiler, and an MPI that suits it")
endif()
if(CKPT_HAVE_FORTRAN AND MPI_C_LIB_NAMES AND MPI_Fortran_LIB_NAMES)
  list(GET MPI_C_LIB_NAMES 0 mpi_library)
  if(NOT mpi_library IN_LIST MPI_Fortran_LIB_NAMES)
    message(FATAL_ERROR "${MPI_Fortran_COMPILER} and ${MPI_C_COMPILER} belong to different MPIs. In a "
      "fresh build directory, set MPI_Fortran_COMPILER, or configure with -DCKPT_WITH_FORTRAN=OFF.")
  endif()
endif()

# ---- For the tools and the tests ----

add_library(ckpt_hdf5 INTERFACE)
add_library(ckpt_png INTERFACE)
set(CKPT_HAVE_HDF5 OFF)
if(CKPT_BUILD_TOOLS)
  ckpt_require(JANSSON jansson libjansson-dev ", or configure with -DCKPT_BUILD_TOOLS=OFF")
  if(CKPT_WITH_PNG)
    pkg_check_modules(CKPT_PNG IMPORTED_TARGET libpng>=1.6)
  endif()
  if(CKPT_WITH_PNG AND CKPT_PNG_FOUND)
    target_link_libraries(ckpt_png INTERFACE PkgConfig::CKPT_PNG)
    target_compile_definitions(ckpt_png INTERFACE CKPT_HAVE_PNG)
  elseif(CKPT_WITH_PNG)
    ckpt_go_without(PNG STATUS "pkg-config cannot find libpng 1.6")
  endif()
  if(CKPT_HAVE_MPI AND CKPT_WITH_HDF5)
    include(${CMAKE_CURRENT_LIST_DIR}/ParallelHDF5.cmake)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
  pkg_check_modules(CRITERION QUIET criterion)
  if(CRITERION_FOUND AND CKPT_HAVE_MPI AND CKPT_BUILD_TOOLS AND CKPT_BUILD_EXAMPLES)
    set(can_test ON)
  endif()
  option(BUILD_TESTING "Build the tests" ${can_test})
  if(BUILD_TESTING AND NOT CKPT_HAVE_MPI)
    message(FATAL_ERROR "The tests need MPI. Install one, or configure with -DBUILD_TESTING=OFF.")
  elseif(BUILD_TESTING)
    ckpt_require(CRITERION criterion libcriterion-dev ", or configure with -DBUILD_TESTING=OFF")
  endif()
endif()
