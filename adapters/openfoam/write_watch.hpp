// Tells of every write time, also of one that another function object forces after ours has had its turn.
#pragma once

#include <functional>
#include <utility>

#include <Time.H>
#include <regIOobject.H>

namespace fieldfold::openfoam {

/// An object that OpenFOAM takes for one more to write. It writes nothing.
class WriteWatch final : public Foam::regIOobject {
 public:
  WriteWatch(const Foam::word& name, const Foam::Time& time, std::function<void()> on_write)
      : regIOobject(Foam::IOobject(name, time.timeName(), time, NO_READ, AUTO_WRITE)), on_write_(std::move(on_write)) {}

  bool writeData(Foam::Ostream& /*stream*/) const override { return true; }
  bool writeObject(Foam::IOstreamOption /*option*/, const bool /*on_this_rank*/) const override {
    on_write_();
    return true;
  }

 private:
  std::function<void()> on_write_;
};

}  // namespace fieldfold::openfoam
