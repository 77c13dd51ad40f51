// The ranks share the particles, and each computes and averages a slab of the grid. Without MPI there is one rank.
#pragma once

#include <cstdlib>

#ifdef DISCHARGE_MPI
#include <fieldfold/mpi.h>
#endif
#include <fieldfold/fieldfold.h>

#include "setup.hpp"

namespace discharge {

#ifdef DISCHARGE_MPI

class Ranks {
 public:
  Ranks(int& argc, char**& argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);  // fieldfold has threads, which never call MPI.
    fieldfold_mpi_init(&mpi_, MPI_COMM_WORLD);
  }
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks() {
    fieldfold_mpi_free(&mpi_);
    MPI_Finalize();
  }

  int rank() const { return mpi_.ranks.rank; }
  int count() const { return mpi_.ranks.count; }
  const fieldfold_ranks* for_fieldfold() const { return &mpi_.ranks; }
  void abort() const { MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE); }

  /// Sums a View over the ranks through host memory, so that MPI need not know of GPUs.
  template <class View>
  void sum(const View& view) const {
    if (count() == 1) return;
    const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
    MPI_Allreduce(MPI_IN_PLACE, host.data(), static_cast<int>(host.size()), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    Kokkos::deep_copy(view, host);
  }

 private:
  fieldfold_mpi mpi_;
};

#else

struct Ranks {
  Ranks(int&, char**&) {}
  int rank() const { return 0; }
  int count() const { return 1; }
  const fieldfold_ranks* for_fieldfold() const { return nullptr; }
  void abort() const {}
  template <class View>
  void sum(const View&) const {}
};

#endif

}  // namespace discharge
