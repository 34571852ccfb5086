add_library(test_print STATIC print.c)
target_link_libraries(test_print PUBLIC PkgConfig::XXHASH)

add_library(test_describe STATIC describe.c)
target_link_libraries(test_describe PUBLIC test_print ckpt_core)
