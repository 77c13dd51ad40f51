/* Makes fieldfold's `ranks` from an MPI communicator. It is compiled with the solver's MPI; the plugin links none. */
#ifndef FIELDFOLD_MPI_H
#define FIELDFOLD_MPI_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <mpi.h>
#include <string.h>

#include <fieldfold/fieldfold.h>

/* The ranks of one averager: pass `&ranks` in its options. The struct must not move until the averager is gone. */
typedef struct fieldfold_mpi {
  fieldfold_ranks ranks;
  MPI_Comm communicator; /* A duplicate communicator, so that our messages never match the solver's receives. */
} fieldfold_mpi;

static inline int32_t fieldfold_mpi_send_(void* context, int32_t to, const void* data, size_t bytes) {
  return MPI_Send(data, (int)bytes, MPI_BYTE, to, 0, *(MPI_Comm*)context);
}

static inline int32_t fieldfold_mpi_receive_(void* context, int32_t from, void* data, size_t bytes) {
  return MPI_Recv(data, (int)bytes, MPI_BYTE, from, 0, *(MPI_Comm*)context, MPI_STATUS_IGNORE);
}

/* Fills `mpi` from the communicator, and returns MPI's error code. The call is collective. */
static inline int fieldfold_mpi_init(fieldfold_mpi* mpi, MPI_Comm communicator) {
  int error;
  memset(mpi, 0, sizeof *mpi);
  mpi->communicator = MPI_COMM_NULL;
  mpi->ranks.size = sizeof mpi->ranks;
  mpi->ranks.send = fieldfold_mpi_send_;
  mpi->ranks.receive = fieldfold_mpi_receive_;
  mpi->ranks.context = &mpi->communicator;

  error = MPI_Comm_dup(communicator, &mpi->communicator);
  /* A failed message becomes a status of the averager's, not an abort. */
  if (error == MPI_SUCCESS) error = MPI_Comm_set_errhandler(mpi->communicator, MPI_ERRORS_RETURN);
  if (error == MPI_SUCCESS) error = MPI_Comm_rank(mpi->communicator, &mpi->ranks.rank);
  if (error == MPI_SUCCESS) error = MPI_Comm_size(mpi->communicator, &mpi->ranks.count);
  return error;
}

/* Frees the duplicate. The call is collective: make it after the averager has closed, and before MPI_Finalize. */
static inline int fieldfold_mpi_free(fieldfold_mpi* mpi) {
  return mpi->communicator == MPI_COMM_NULL ? MPI_SUCCESS : MPI_Comm_free(&mpi->communicator);
}
/* NOLINTEND(modernize-*) */

#endif
