foreach(layer IN ITEMS
    geometry arguments comm sort rows storage tree store volume catalog container tier read write maintain api)
  file(GLOB files CONFIGURE_DEPENDS ${layer}/*.c ${layer}/*.h)
  list(APPEND sources ${files})
endforeach()
add_library(ckpt_core_objects OBJECT ${sources})
target_compile_definitions(ckpt_core_objects PRIVATE CKPT_NO_MPI)
target_link_libraries(ckpt_core_objects PRIVATE ckpt_dependencies)
set_target_properties(ckpt_core_objects PROPERTIES LINKER_LANGUAGE C)
set(core_objects $<TARGET_OBJECTS:ckpt_util_objects> $<TARGET_OBJECTS:ckpt_format_objects> $<TARGET_OBJECTS:ckpt_core_objects>)

# For the tools and tests: the library with its internal functions, and without MPI. Whatever links
# it is compiled with CKPT_NO_MPI, unless it also links ckpt_mpi.
add_library(ckpt_core STATIC ${core_objects})
target_link_libraries(ckpt_core PUBLIC ckpt_dependencies)
target_compile_definitions(ckpt_core INTERFACE
  $<$<NOT:$<BOOL:$<TARGET_PROPERTY:CKPT_USES_MPI>>>:CKPT_NO_MPI>)

# For users without MPI: ckpt::serial, which has all but ckpt_open(). libckpt does not build on it,
# because -lckpt alone must resolve every call.
add_library(ckpt_serial SHARED ${core_objects})
add_library(ckpt::serial ALIAS ckpt_serial)
target_link_libraries(ckpt_serial PRIVATE Threads::Threads ${CKPT_LIBRARY_FILES})
target_include_directories(ckpt_serial INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(ckpt_serial INTERFACE CKPT_NO_MPI)
set_target_properties(ckpt_serial PROPERTIES EXPORT_NAME serial)
ckpt_set_soname(ckpt_serial)

if(NOT CKPT_HAVE_MPI)
  return()
endif()

# For users: ckpt::ckpt and ckpt::ckpt_static.
add_library(ckpt SHARED)
add_library(ckpt_static STATIC)
foreach(library IN ITEMS ckpt ckpt_static)
  add_library(ckpt::${library} ALIAS ${library})
  target_sources(${library} PRIVATE ${core_objects} $<TARGET_OBJECTS:ckpt_mpi_objects>)
  target_link_libraries(${library} PUBLIC MPI::MPI_C PRIVATE Threads::Threads ${CKPT_LIBRARY_FILES})
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # In C++, mpi.h would otherwise need the library of the C++ bindings that MPI 3 removed.
  target_compile_definitions(${library} INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:OMPI_SKIP_MPICXX;MPICH_SKIP_MPICXX>")
  set_target_properties(${library} PROPERTIES OUTPUT_NAME ckpt)
endforeach()
ckpt_set_soname(ckpt)

ckpt_add_subdirectories()
