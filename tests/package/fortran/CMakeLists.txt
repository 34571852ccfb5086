# The test puts a copy of examples/plate.f90 beside this file.
cmake_minimum_required(VERSION 3.21)
project(plate Fortran)

find_package(ckpt 1.0 REQUIRED COMPONENTS Fortran)
add_executable(plate plate.f90)
target_link_libraries(plate PRIVATE ckpt::fortran)
