cmake_minimum_required(VERSION 3.21)
project(uses_ckpt CXX)

find_package(ckpt 1.0 REQUIRED)
foreach(library IN ITEMS ckpt ckpt_static)
  add_executable(with_${library} main.cpp)
  target_link_libraries(with_${library} PRIVATE ckpt::${library})
endforeach()
