import os
from pathlib import Path

from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.python import PythonExtension, PythonPipBuilder

from spack.package import *

# Each of these variants sets the CMake option CKPT_WITH_NAME.
LIBRARY_FEATURES = ("zstd", "lz4", "isal")
FEATURES = (*LIBRARY_FEATURES, "mpi", "fortran", "scr", "hdf5", "png")


class Ckpt(CMakePackage, PythonExtension):
    """Checkpoints of MPI programs in one file, restartable on any number of ranks."""

    # The checkout that this repository lies in. `spack dev-build` also takes what is not committed.
    git = Path(__file__).resolve().parents[6].as_uri()
    version("main", branch="main")

    test_requires_compiler = True

    variant("mpi", default=True, description="Build libckpt, beside libckpt_serial")
    variant("fortran", default=False, when="+mpi", description="Build the Fortran module")
    variant("scr", default=False, when="+mpi", description="Build libscr, a stand-in for SCR's")
    variant("tools", default=True, description="Build the command-line tools")
    variant("hdf5", default=False, when="+mpi+tools", description="Convert to and from HDF5")
    variant("png", default=True, when="+tools", description="Let ckpt-inspect write pictures")
    variant("zstd", default=True, description="Offer the zstd codec")
    variant("lz4", default=True, description="Offer the LZ4 codec")
    variant("isal", default=True, description="Offer XOR and Reed-Solomon parity")
    variant("python", default=False, description="Install the Python package")

    requires("platform=linux", msg="ckpt runs only on Linux")
    conflicts("+ipo", when="+scr", msg="libscr hides symbols by objcopy, which needs machine code")

    depends_on("c", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("xxhash@0.8:")
    depends_on("zlib-api")
    depends_on("mpi@3:", when="+mpi")
    depends_on("jansson", when="+tools")
    depends_on("hdf5@1.10.5:+mpi", when="+hdf5")
    depends_on("libpng@1.6:", when="+png")
    depends_on("zstd", when="+zstd")
    depends_on("lz4", when="+lz4")
    depends_on("isa-l", when="+isal")

    with when("+fortran"):
        depends_on("fortran", type="build")
        conflicts("%gcc@:11", msg="the module needs Fortran 2018")

    with when("+python"):
        extends("python")
        depends_on("python@3.10:", type=("build", "run"))
        depends_on("py-pip@22.1:", type="build")
        depends_on("py-scikit-build-core@0.11:", type="build")
        depends_on("py-numpy@1.24:", type="run")
        depends_on("py-mpi4py@4:", type="run", when="+mpi")

    def has(self, name):
        return self.spec.satisfies(f"+{name}")

    def cmake_args(self):
        args = [
            self.define("BUILD_TESTING", False),
            self.define("CKPT_BUILD_EXAMPLES", False),
            self.define("CKPT_BUILD_TOOLS", self.has("tools")),
            self.define("CKPT_REQUIRE_FEATURES", True),
            *(self.define(f"CKPT_WITH_{name.upper()}", self.has(name)) for name in FEATURES),
        ]
        if self.has("mpi"):
            args.append(self.define("MPI_C_COMPILER", self.spec["mpi"].mpicc))
        if self.has("fortran"):
            args.append(self.define("MPI_Fortran_COMPILER", self.spec["mpi"].mpifc))
        # Debian's /usr has an HDF5 for each MPI. The build picks the right one if it is given none.
        if self.has("hdf5") and self.spec["hdf5"].prefix != "/usr":
            args.append(self.define("HDF5_ROOT", self.spec["hdf5"].prefix))
        return args

    @run_after("install", when="+python")
    def install_python(self):
        options = {f"CKPT_WITH_{name.upper()}": self.has(name) for name in LIBRARY_FEATURES}
        options.update(CKPT_REQUIRE_FEATURES=True, CKPT_BUNDLE_LIBRARIES=False)
        settings = [f"--config-settings=cmake.define.{name}={on}" for name, on in options.items()]
        source = self.stage.source_path
        pip(*PythonPipBuilder.std_args(self), *settings, f"--prefix={self.prefix}", source)

    @run_after("install")
    def cache_smoke_test(self):
        cache_extra_test_sources(self, "packaging/smoke")

    def test_smoke(self):
        """build and run programs that use each installed feature"""
        # A test's environment lacks the build dependencies.
        tools = [self.spec[name].prefix.bin for name in ("cmake", "pkgconfig")]
        settings = {"PATH": os.pathsep.join([*tools, os.environ["PATH"]])}
        if self.has("mpi"):
            settings["MPIEXEC"] = os.environ.get("MPIEXEC", self.spec["mpi"].prefix.bin.mpiexec)
        if self.has("python"):
            settings["PYTHON"] = self.spec["python"].command.path
        script = join_path(self.test_suite.current_test_cache_dir, "packaging", "smoke", "run")
        features = filter(self.has, (*FEATURES, "tools", "python"))
        which("bash", required=True)(script, self.prefix, *features, extra_env=settings)
