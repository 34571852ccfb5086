# ckpt_add_fuzzer(NAME SOURCE... [LIBRARIES LIBRARY...])
# The program fuzz_NAME, and a test that gives it each input kept in the folder NAME. It is a
# libFuzzer binary under CKPT_FUZZ; with any other build it only replays the files that it is given.
function(ckpt_add_fuzzer name)
  ckpt_add_program(fuzz_${name} ${ARGN})
  target_link_libraries(fuzz_${name} PRIVATE ckpt_core)
  if(CKPT_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE replay.c)
    target_link_libraries(fuzz_${name} PRIVATE test_support)
  endif()
  file(GLOB inputs CONFIGURE_DEPENDS ${name}/*)
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${inputs})
endfunction()

ckpt_add_fuzzer(kvtree fuzz_kvtree.c LIBRARIES ckpt_scr_metadata)

# Its own copy of checksum.c takes the library's place, so that kept inputs get past the checksums
# in every build.
ckpt_add_fuzzer(container fuzz_container.c sparse.c ../support/verify_whole.c
  ${PROJECT_SOURCE_DIR}/util/checksum.c)
target_compile_definitions(fuzz_container PRIVATE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
ckpt_add_program(container_seeds container_seeds.c LIBRARIES test_craft)

if(TARGET ckpt_cli)
  ckpt_add_fuzzer(text fuzz_text.c ${PROJECT_SOURCE_DIR}/tools/inspect/box.c LIBRARIES ckpt_cli)
endif()

if(TARGET ckpt_inspect_objects)
  ckpt_add_fuzzer(inspect fuzz_inspect.c sparse.c ${PROJECT_SOURCE_DIR}/util/checksum.c
    "$<FILTER:$<TARGET_OBJECTS:ckpt_inspect_objects>,EXCLUDE,/main\\.c>"
    LIBRARIES ckpt_cli_serial ckpt_png)
  target_compile_definitions(fuzz_inspect PRIVATE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
endif()
