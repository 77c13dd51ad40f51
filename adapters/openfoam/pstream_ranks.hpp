// fieldfold's messages, carried by whichever MPI OpenFOAM was built with.
#pragma once

#include <IPstream.H>
#include <OPstream.H>

#include <fieldfold/fieldfold.h>

namespace fieldfold::openfoam {

class PstreamRanks {
 public:
  /// Makes a new communicator, so that these messages never meet the solver's. The call is collective.
  PstreamRanks() : communicator_(Foam::UPstream::worldComm, Foam::labelRange(Foam::UPstream::nProcs())) {}
  PstreamRanks(const PstreamRanks&) = delete;
  PstreamRanks& operator=(const PstreamRanks&) = delete;

  /// Returns the ranks, or null in a serial run.
  const fieldfold_ranks* get() const { return Foam::UPstream::parRun() ? &ranks_ : nullptr; }

 private:
  // MPI's plain blocking send. OpenFOAM's "blocking" one is buffered, and fails on a large message.
  static constexpr auto unbuffered = Foam::UPstream::commsTypes::scheduled;
  static constexpr int tag = 1;

  static Foam::label comm(void* context) { return static_cast<PstreamRanks*>(context)->communicator_.comm(); }

  static std::int32_t send(void* context, std::int32_t to, const void* data, std::size_t bytes) {
    return Foam::UOPstream::write(unbuffered, to, static_cast<const char*>(data), bytes, tag, comm(context)) ? 0 : 1;
  }

  static std::int32_t receive(void* context, std::int32_t from, void* data, std::size_t bytes) {
    const auto received = Foam::UIPstream::read(unbuffered, from, static_cast<char*>(data), bytes, tag, comm(context));
    return static_cast<std::size_t>(received) == bytes ? 0 : 1;
  }

  Foam::UPstream::communicator communicator_;
  fieldfold_ranks ranks_{sizeof ranks_, Foam::UPstream::myProcNo(), Foam::UPstream::nProcs(), &send, &receive, this};
};

}  // namespace fieldfold::openfoam
