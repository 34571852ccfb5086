# What every tool links, and what those that use MPI link instead.
add_library(ckpt_cli STATIC access.c cli.c help.c json.c output.c parse.c progress.c steps.c
  text.c tiles.c)
target_link_libraries(ckpt_cli PUBLIC ckpt_core PkgConfig::JANSSON)

add_library(ckpt_cli_mpi STATIC parallel.c)
target_link_libraries(ckpt_cli_mpi PUBLIC ckpt_cli ckpt_mpi)
