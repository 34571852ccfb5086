cmake_minimum_required(VERSION 3.21)
project(uses_ckpt_without_mpi CXX)

find_package(ckpt 1.1 REQUIRED COMPONENTS serial)
add_executable(walk main.cpp)
target_link_libraries(walk PRIVATE ckpt::serial)
