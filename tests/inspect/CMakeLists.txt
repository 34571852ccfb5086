if(CKPT_BUILD_TOOLS)
  ckpt_glob(sources)
  ckpt_add_test(inspect ${sources} ${PROJECT_SOURCE_DIR}/tools/inspect/content.c
    LIBRARIES ckpt_cli DEPENDS ckpt-inspect ckpt-edit ckpt-convert)
endif()
