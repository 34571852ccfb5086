# This folder is a whole project: copy it anywhere to build against an installed ckpt.
cmake_minimum_required(VERSION 3.21)
project(meshes C)

if(NOT TARGET ckpt::ckpt)
  find_package(ckpt REQUIRED)
endif()

add_library(mesh_driver OBJECT driver.c)
target_link_libraries(mesh_driver PUBLIC ckpt::ckpt)

foreach(name IN ITEMS device particles refined unstructured)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE mesh_driver)
endforeach()
