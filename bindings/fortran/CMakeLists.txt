# The module `ckpt`, as the library ckpt::fortran.

include(CheckSourceCompiles)
check_source_compiles(Fortran [[
program probe
  use, intrinsic :: iso_c_binding
  interface
    subroutine takes_descriptors(name, data) bind(C)
      import
      character(kind=c_char, len=*), intent(in) :: name
      type(*), intent(in) :: data(..)
    end subroutine
  end interface
end program
]] CKPT_FORTRAN_PASSES_DESCRIPTORS)
# The header is the compiler's, so it lies outside any root that a toolchain confines searches to.
find_file(CKPT_FORTRAN_BINDING_HEADER ISO_Fortran_binding.h
  HINTS ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES} ${CMAKE_Fortran_IMPLICIT_LINK_DIRECTORIES}
  PATH_SUFFIXES include NO_CMAKE_FIND_ROOT_PATH)
if(NOT CKPT_FORTRAN_PASSES_DESCRIPTORS OR NOT CKPT_FORTRAN_BINDING_HEADER
   OR NOT MPI_Fortran_HAVE_F08_MODULE)
  ckpt_go_without(FORTRAN STATUS
    "No Fortran module: it needs Fortran 2018 (gfortran 12 or later) and mpi_f08")
  return()
endif()
# The layout of descriptors is the Fortran compiler's. Its other headers must stay out of sight.
configure_file(${CKPT_FORTRAN_BINDING_HEADER} binding/ISO_Fortran_binding.h COPYONLY)

# Apart, so that it does not get the options of MPI's Fortran compiler.
add_library(ckpt_fortran_objects OBJECT descriptors.c)
target_include_directories(ckpt_fortran_objects SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/binding)
target_link_libraries(ckpt_fortran_objects PRIVATE MPI::MPI_C)

add_library(ckpt_fortran SHARED $<TARGET_OBJECTS:ckpt_fortran_objects>
  types.f90 c_calls.f90 array_calls.f90 ckpt.f90)
add_library(ckpt::fortran ALIAS ckpt_fortran)
ckpt_set_soname(ckpt_fortran)
set_target_properties(ckpt_fortran PROPERTIES
  EXPORT_NAME fortran Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules)
target_include_directories(ckpt_fortran INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/modules>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/ckpt>)
target_compile_options(ckpt_fortran PRIVATE "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=f2018;-Wall>")

# The library holds its own unexported copy of ckpt, so that -lckpt_fortran is the whole link line.
target_link_libraries(ckpt_fortran PUBLIC MPI::MPI_Fortran PRIVATE ckpt_static)
target_link_options(ckpt_fortran PRIVATE LINKER:--exclude-libs,ALL)
