# Builds the checkout that it lies in:
#
#     rattler-build build --recipe packaging/conda --output-dir build-conda
context:
  version: "1.1.0"
  build: 0

recipe:
  name: ckpt
  version: ${{ version }}

source:
  path: ../..

outputs:
  - package:
      name: ckpt-python
    build:
      number: ${{ build }}
      skip: not linux
      # The package calls its library by ctypes, and any MPI through mpi4py.
      python:
        version_independent: true
      script: >-
        $PYTHON -m pip install . -vv --no-deps --no-build-isolation
        -C cmake.define.CKPT_REQUIRE_FEATURES=ON -C cmake.define.CKPT_BUNDLE_LIBRARIES=OFF
    requirements:
      build:
        - ${{ compiler('c') }}
        - ${{ stdlib('c') }}
        - cmake >=3.21
        - ninja
        - pkg-config
      host:
        - python ${{ python_min }}.*
        - pip
        - scikit-build-core >=0.11
        - isa-l
        - lz4-c
        - xxhash
        - zlib
        - zstd
      run:
        - python >=${{ python_min }}
        - numpy >=1.24
      run_constraints:
        - mpi4py >=4
        - xarray >=2024.1
      ignore_run_exports:
        from_package:
          - python
    tests:
      - python:
          imports: [ckpt]
          pip_check: true
          python_version: ["${{ python_min }}.*", "*"]
      - script: python packaging/smoke/serial.py codec=zstd codec=lz4 parity=4+2
        files:
          source: [packaging/smoke/serial.py]

  - package:
      name: ckpt
    build:
      # The higher number makes nompi the default, as with conda-forge's hdf5.
      number: ${{ build + 100 if mpi == "nompi" else build }}
      string: ${{ "nompi" if mpi == "nompi" else "mpi_" ~ mpi }}_h${{ hash }}_${{ build_number }}
      skip: not linux
      script:
        file: build-ckpt.sh
        env:
          WITH_MPI: ${{ "OFF" if mpi == "nompi" else "ON" }}
    requirements:
      build:
        - ${{ compiler('c') }}
        - ${{ stdlib('c') }}
        - cmake >=3.21
        - ninja
        - pkg-config
        - if: mpi != "nompi"
          then: ${{ compiler('fortran') }}
      host:
        - isa-l
        - jansson
        - libpng
        - lz4-c
        - xxhash
        - zlib
        - zstd
        - if: mpi == "mpich"
          then: mpich
        - if: mpi == "openmpi"
          then: openmpi
        - if: mpi != "nompi"
          then:
            - hdf5
            - hdf5 * mpi_${{ mpi }}_*
      run_exports:
        - if: mpi == "nompi"
          then: ckpt >=${{ version }},<2
          else: ckpt >=${{ version }},<2 mpi_${{ mpi }}_*
    tests:
      - script:
          - test "$(pkg-config --modversion ckpt-serial)" = ${{ version }}
          - if: mpi == "nompi"
            then: bash packaging/smoke/run "$PREFIX" tools png zstd lz4 isal
            else: bash packaging/smoke/run "$PREFIX" tools png zstd lz4 isal mpi fortran scr hdf5 python
        files:
          source: [packaging/smoke/]
        requirements:
          run:
            - ${{ compiler('c') }}
            - cmake
            - make
            - pkg-config
            - if: mpi != "nompi"
              then:
                - ${{ compiler('fortran') }}
                - ckpt-python ==${{ version }}
                - mpi4py

about:
  summary: Checkpoints of MPI programs in one file, restartable on any number of ranks
  description: |
    A C library and file format for checkpointing MPI programs. ckpt has the libraries and the tools,
    and with an MPI also the Fortran module and a stand-in for SCR. ckpt-python has the Python package.
