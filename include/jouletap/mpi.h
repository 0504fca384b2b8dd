/* For MPI programs that link with libjouletap-mpi-openmpi, -mpich or -abi. */
#ifndef JOULETAP_MPI_H
#define JOULETAP_MPI_H

#include <jouletap/jouletap.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The energy of all the job's nodes since MPI_Init(), each counted once. A collective call on
 * MPI_COMM_WORLD: every rank makes it, and gets the same figures. They last until the next call.
 * `channel` is NULL. A node that cannot be measured makes them JTAP_FLAG_PARTIAL.
 *
 * Returns NULL and sets errno to EINVAL before MPI_Init() or after MPI_Finalize(), to ENOMEM if
 * rank 0 runs out of memory, and to EIO if an MPI call returns an error.
 */
JTAP_API const struct jtap_energy *jtap_mpi_total(void);

#ifdef __cplusplus
}
#endif

#endif
