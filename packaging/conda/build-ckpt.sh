#!/bin/bash
# Builds the package ckpt. The recipe sets WITH_MPI, and conda's compilers set CMAKE_ARGS.
set -euo pipefail

read -ra toolchain <<<"$CMAKE_ARGS"
# conda-forge leaves static libraries out.
cmake -S . -B build-package -G Ninja "${toolchain[@]}" \
    -DBUILD_TESTING=OFF -DCKPT_BUILD_EXAMPLES=OFF -DCKPT_INSTALL_STATIC=OFF \
    -DCKPT_REQUIRE_FEATURES=ON -DCKPT_WITH_MPI="$WITH_MPI" -DCKPT_WITH_FORTRAN="$WITH_MPI"
cmake --build build-package --parallel "$CPU_COUNT"
cmake --install build-package
