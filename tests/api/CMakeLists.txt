add_library(test_cases STATIC job.c sample.c)
target_link_libraries(test_cases PUBLIC test_worker)

file(GLOB cases CONFIGURE_DEPENDS cases_*.c model_*.c)
ckpt_add_worker(api_worker ${cases} LIBRARIES test_cases)
ckpt_add_test(api test_api.c DEPENDS api_worker)
