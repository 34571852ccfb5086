mpi: [nompi, mpich, openmpi]

# ckpt calls statx(), which came with glibc 2.28.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]

# In a feedstock, conda-forge's own pins would take the place of these.
c_compiler_version: ["14"]
fortran_compiler_version: ["14"]
python_min: ["3.10"]
mpich: ["4"]
openmpi: ["5"]
hdf5: ["2"]
