if(CKPT_BUILD_TOOLS)
  ckpt_glob(sources)
  ckpt_add_test(inspect ${sources} LIBRARIES ckpt_cli ckpt_png
    DEPENDS ckpt-inspect ckpt-edit ckpt-convert)
endif()
