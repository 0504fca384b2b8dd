/* mpi.h, with its functions and objects looked up in the program's MPI: PMPI(Ibarrier)(...). */
#ifndef JT_MPI_PMPI_H
#define JT_MPI_PMPI_H

#include "loaded.h"

#include <mpi.h>

#define PMPI(name) (__extension__(__typeof__(PMPI_##name) *) jt_mpi_symbol("PMPI_" #name))

/* Open MPI's handles are the addresses of its objects. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, object) ((type)jt_mpi_symbol(#object))

#endif
