# The test puts a copy of examples/heat beside this file.
cmake_minimum_required(VERSION 3.21)
project(fetches_ckpt C)

include(FetchContent)
FetchContent_Declare(ckpt GIT_REPOSITORY ${CKPT_URL} GIT_TAG main)
FetchContent_MakeAvailable(ckpt)

add_subdirectory(heat)
