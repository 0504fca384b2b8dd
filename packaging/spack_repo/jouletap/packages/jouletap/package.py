from pathlib import Path

from spack.package import depends_on, requires, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage

# Each variant's default, what it adds, and its libraries, as CMake and as Spack call them.
PARTS = {
    "ncurses": (True, "The screen of top", {"NCURSESW": "ncurses"}),
    "elfutils": (True, "Energy by function", {"LIBDW": "elfutils@0.170:"}),
    "sqlite": (True, "Export to SQLite", {"SQLITE": "sqlite"}),
    "otf2": (False, "Export to OTF2", {"OTF2": "otf2@3:"}),
    "prometheus": (False, "Metrics for Prometheus", {"MICROHTTPD": "libmicrohttpd@0.9.73:"}),
    "ipmi": (False, "Meters by IPMI", {"FREEIPMI": "freeipmi"}),
    "redfish": (False, "Meters by Redfish", {"CURL": "curl@7.61:", "JANSSON": "jansson"}),
    "snmp": (False, "Meters by SNMP", {"NETSNMP": "net-snmp"}),
    "papi": (False, "Events for and from PAPI", {"PAPI": "papi", "SDE": "papi@7: +sde"}),
    "slurm": (False, "Slurm's plug-ins", {"SLURM": "slurm@22:"}),
    "mpi": (
        False,
        "A job's total at MPI_Finalize",
        dict.fromkeys(("OPENMPI", "MPICH", "MPIABI"), "mpi@3:"),
    ),
}


class Jouletap(CMakePackage):  # type: ignore[misc]
    """Power and energy measurement for Linux: a command and a C library."""

    # The checkout that this recipe is in.
    git = Path(__file__).resolve().parents[5].as_uri()
    version("main", branch="main")

    requires("platform=linux")
    depends_on("c", type="build")
    depends_on("cmake@3.16:", type="build")

    for _name, (_default, _description, _libraries) in PARTS.items():
        variant(_name, default=_default, description=_description)
        for _spec in sorted(set(_libraries.values())):
            depends_on(_spec, when=f"+{_name}")

    def cmake_args(self) -> "list[str]":
        """What is not asked for stays out, even if the system has its library."""
        unwanted = ["COMEDI"]
        for name, (_, _, libraries) in PARTS.items():
            if self.spec.satisfies(f"~{name}"):
                unwanted += libraries
        return [self.define(f"CMAKE_DISABLE_FIND_PACKAGE_{name}", True) for name in unwanted]
