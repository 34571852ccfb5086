add_subdirectory(metadata)

option(CKPT_WITH_SCR "Build and install libscr and libscrf, which stand in for SCR's" ON)
if(CKPT_WITH_SCR)
  add_subdirectory(api)
endif()
