add_library(test_print STATIC print.c)
target_link_libraries(test_print PUBLIC ckpt_dependencies)

add_library(test_describe STATIC describe.c)
target_link_libraries(test_describe PUBLIC test_print ckpt_core)

add_library(test_craft STATIC craft.c)
target_link_libraries(test_craft PUBLIC test_support)

ckpt_add_test(damage test_damage.c LIBRARIES test_describe DEPENDS ckpt-inspect ckpt-edit)

# These need every codec, and parity.
if(TARGET PkgConfig::CKPT_ZSTD AND TARGET PkgConfig::CKPT_LZ4 AND TARGET PkgConfig::CKPT_ISAL)
  file(GLOB reader_sources CONFIGURE_DEPENDS reader/*)
  ckpt_add_program(spec_reader ${reader_sources}
    LIBRARIES test_print)
  ckpt_add_worker(make_golden make_golden.c)
  ckpt_add_test(spec test_evolution.c test_golden.c test_local.c
    LIBRARIES test_craft test_describe DEPENDS spec_reader make_golden ckpt-inspect ckpt-edit)
endif()
