/*
 * The MPI that the program has. This library links with none: the loader would put that one before
 * an MPI that the program reaches through another library, or opens later as Python does.
 */
#ifndef JT_MPI_LOADED_H
#define JT_MPI_LOADED_H

/* The definition that ours hides, wherever it is. NULL if there is none. */
void *jt_mpi_hidden_definition(const char *symbol);

/* "openmpi", "mpich" or "abi", as the library that it needs is named. NULL for any other MPI. */
const char *jt_mpi_identify(void);

/* Once it is identified: one of its functions or objects. */
void *jt_mpi_symbol(const char *symbol);

/* The names of the MPI that this library is for, and of its Fortran bindings. Ends with NULL. */
extern const char *const jt_mpi_own_libraries[];

#endif
