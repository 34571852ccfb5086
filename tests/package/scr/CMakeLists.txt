# The build of a program that was written for SCR.
cmake_minimum_required(VERSION 3.21)
project(campaign C)
find_package(scr 3.0 REQUIRED)

foreach(library IN ITEMS scr scr-static scrf scrf-static)
  add_executable(with_${library} scr_campaign.c)
  target_link_libraries(with_${library} PRIVATE scr::${library})
endforeach()
