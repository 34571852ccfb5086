if(NOT TARGET scr::scr)
  return()
endif()

ckpt_add_worker(cluster_worker cluster_worker.c)
ckpt_add_worker(cluster_scr_worker cluster_scr_worker.c LIBRARIES scr::scr)

# These tests need the nodes, so ./dev cluster runs them, and CTest does not know them.
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
ckpt_add_program(test_cluster fixture.c ${tests} LIBRARIES test_runner)
add_dependencies(test_cluster cluster_worker cluster_scr_worker ckpt-bench ckpt-convert ckpt-edit ckpt-inspect heat)
