add_library(history_content STATIC content.c)
target_link_libraries(history_content PUBLIC test_support ckpt_core)
add_library(history_fixture STATIC fixture.c)
target_link_libraries(history_fixture PUBLIC history_content test_runner)

ckpt_add_worker(sharing_worker sharing_worker.c LIBRARIES history_content)
ckpt_add_worker(history_worker history_worker.c model.c LIBRARIES history_content)
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
ckpt_add_test(history ${tests} LIBRARIES history_fixture DEPENDS history_worker sharing_worker resume follow
  ckpt-edit)
