# What every tool links.
add_library(ckpt_cli STATIC access.c axes.c boxes.c cli.c globs.c help.c json.c launcher.c output.c
  parse.c progress.c steps.c text.c tiles.c)
target_link_libraries(ckpt_cli PUBLIC ckpt_core PkgConfig::JANSSON)

# A tool that can share its work links one of these instead; see parallel.h.
if(CKPT_HAVE_MPI)
  add_library(ckpt_cli_mpi STATIC parallel.c with_mpi.c)
  target_link_libraries(ckpt_cli_mpi PUBLIC ckpt_cli ckpt_mpi)
endif()
add_library(ckpt_cli_serial STATIC parallel.c without_mpi.c)
target_link_libraries(ckpt_cli_serial PUBLIC ckpt_cli)
