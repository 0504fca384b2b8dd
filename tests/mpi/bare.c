/* A program for which libjouletap-mpi defines every name. With STUB, an MPI of no known kind. */
#include <stddef.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Finalize(void);

#ifdef STUB

int PMPI_Init(int *argc, char ***argv) __attribute__((alias("MPI_Init")));
int PMPI_Ibarrier(void) __attribute__((alias("MPI_Finalize")));

int MPI_Init(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    return 0;
}

int MPI_Finalize(void)
{
    return 0;
}

#else

int main(void)
{
    return MPI_Init(NULL, NULL) || MPI_Finalize();
}

#endif
