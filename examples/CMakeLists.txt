# The examples see the library as its users do: through ckpt.h and the exported symbols.
add_subdirectory(heat)
add_subdirectory(meshes)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/scr_campaign\\.c$")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  ckpt_add_program(${name} ${source} LIBRARIES ckpt::ckpt)
endforeach()

if(TARGET ckpt::fortran)
  ckpt_add_program(plate plate.f90 LIBRARIES ckpt::fortran)
endif()

if(TARGET scr::scr)
  ckpt_add_program(scr_campaign scr_campaign.c LIBRARIES scr::scr)
endif()
