# This folder is a whole project: copy it anywhere to build against an installed ckpt.
cmake_minimum_required(VERSION 3.21)
project(heat C)

if(NOT TARGET ckpt::ckpt)
  find_package(ckpt 1.0 REQUIRED)
endif()

add_executable(heat main.c checkpoint.c solver.c)
target_link_libraries(heat PRIVATE ckpt::ckpt)
