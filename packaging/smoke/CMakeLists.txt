# The programs that ./run builds with find_package(). It sets FEATURES, and EXAMPLES to the installed ones.
cmake_minimum_required(VERSION 3.21)
project(smoke C)

if(fortran IN_LIST FEATURES)
  enable_language(Fortran)
  find_package(ckpt REQUIRED COMPONENTS Fortran)
  add_executable(plate ${EXAMPLES}/plate.f90)
  target_link_libraries(plate PRIVATE ckpt::fortran)
endif()

if(mpi IN_LIST FEATURES)
  find_package(ckpt REQUIRED)
  add_executable(minimal ${EXAMPLES}/minimal.c)
  target_link_libraries(minimal PRIVATE ckpt::ckpt)
endif()

if(scr IN_LIST FEATURES)
  find_package(scr 3.1 REQUIRED)
  add_executable(scr_campaign ${EXAMPLES}/scr_campaign.c)
  target_link_libraries(scr_campaign PRIVATE scr::scr)
endif()

find_package(ckpt REQUIRED COMPONENTS serial)
add_executable(serial serial.c)
target_link_libraries(serial PRIVATE ckpt::serial)
