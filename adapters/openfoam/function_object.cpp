// The function object `fieldfold`, which an unmodified solver loads from controlDict. docs/openfoam.md is the manual.
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <IOdictionary.H>
#include <addToRunTimeSelectionTable.H>
#include <fvMeshFunctionObject.H>
#include <mapPolyMesh.H>

#include <fieldfold/fieldfold.hpp>

#include "cell_list.hpp"
#include "pstream_ranks.hpp"
#include "result_fields.hpp"
#include "write_watch.hpp"

namespace fieldfold::openfoam {
namespace {

void print_log(int level, const char* text) {
  if (level == FIELDFOLD_LOG_INFO) {
    Foam::Info << "fieldfold: " << text << Foam::endl;
  } else {
    Foam::Pout << "--> fieldfold warning: " << text << Foam::endl;
  }
}

/// Returns the time at which the previous run really stopped. The solver itself resumes from its directory's name,
/// which is rounded.
double exact_start(const Foam::Time& time) {
  const Foam::scalar start = time.startTime().value();
  const Foam::IOdictionary saved(Foam::IOobject("time", Foam::Time::timeName(time.timeToUserTime(start)), "uniform",
                                                time, Foam::IOobject::READ_IF_PRESENT, Foam::IOobject::NO_WRITE,
                                                Foam::IOobject::NO_REGISTER));
  const Foam::scalar exact = time.userTimeToTime(saved.getOrDefault("value", time.timeToUserTime(start)));
  // A difference beyond rounding means that the directory has been renamed or copied from another case.
  return Foam::mag(exact - start) < 0.5 * time.deltaTValue() ? exact : start;
}

/// Does the work, and returns why it failed, or an empty string.
template <class Work>
std::string failure_of(Work work) {
  try {
    work();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

/// Ends the run with an error, even where OpenFOAM would make a warning of that and exit with 0.
void fail_for_good(const std::string& failure) {
  if (failure.empty()) return;
  Foam::FatalError.throwing(false);
  FatalErrorInFunction << "fieldfold: " << failure.c_str() << Foam::exit(Foam::FatalError);
}

}  // namespace

// OpenFOAM's macros expect these names.
using Foam::functionObject;
using Foam::word;

class FunctionObject final : public Foam::functionObjects::fvMeshFunctionObject {
 public:
  TypeName("fieldfold");  // NOLINT(modernize-use-override): OpenFOAM's macro.

  FunctionObject(const Foam::word& name, const Foam::Time& time, const Foam::dictionary& dict)
      : fvMeshFunctionObject(name, time, dict),
        cells_(mesh_),
        watch_(scopedName("writeWatch"), time, [this] { on_write(); }) {
    read(dict);
    guarded([&] { open(dict); });
  }

  /// OpenFOAM does not always call end(). The mesh is gone by now, so only the checkpoint can be written.
  ~FunctionObject() override {
    if (averager_ && !has_ended_) fail_for_good(failure_of([&] { averager_->close(); }));
  }

  bool read(const Foam::dictionary& dict) override {
    stop_when_converged_ = dict.getOrDefault("stopWhenConverged", false);
    undefined_ = dict.getOrDefault<Foam::scalar>("undefined", 0);
    return fvMeshFunctionObject::read(dict);
  }

  bool execute() override {
    return guarded([&] {
      // Fields that other function objects make exist only from now on.
      if (!results_) declare_fields();
      step();
      if (std::exchange(result_due_, false)) make_write_time();
      if (stop_when_converged_ && averager_->converged() && time_.stopAt(Foam::Time::saWriteNow)) {
        print_log(FIELDFOLD_LOG_INFO, "the averages have converged, so the next step is the last");
      }
    });
  }

  bool write() override {
    if (!results_ || !(time_.writeTime() || postProcess)) return true;
    // The checkpoint comes first: the solver's own fields are already on disk, and a restart would begin from them.
    const std::string failure = failure_of([&] { checkpoint(); });
    return guarded([&] {
      write_results();
      if (!failure.empty()) throw Error(FIELDFOLD_ERROR_FILE, failure);
    });
  }

  bool end() override {
    if (std::exchange(has_ended_, true)) return true;
    // Each part writes what it can, whatever the one before has come to.
    const std::array failures{failure_of([&] { checkpoint(); }), failure_of([&] { averager_->close(); }),
                              failure_of([&] {
                                if (result_due_) write_results();
                              })};
    for (const std::string& failure : failures) fail_for_good(failure);
    return true;
  }

  void updateMesh(const Foam::mapPolyMesh& map) override {
    if (&map.mesh() != &mesh_) return;
    FatalErrorInFunction << "fieldfold: " << name() << " cannot follow a mesh whose cells change"
                         << Foam::exit(Foam::FatalError);
  }

 private:
  /// Turns fieldfold's errors into OpenFOAM's, which the entry `errors` governs.
  template <class Work>
  bool guarded(Work work) const {
    try {
      work();
    } catch (const Error& error) {
      FatalErrorInFunction << "fieldfold: " << error.what() << Foam::exit(Foam::FatalError);
    }
    return true;
  }

  void open(const Foam::dictionary& dict) {
    const auto path = [&](const char* key, const char* fallback) {
      auto file = dict.getOrDefault<Foam::fileName>(key, fallback);
      file.expand();
      return file.empty() || file.isAbsolute() ? file : time_.globalPath() / file;
    };
    Options options;
    options.config_path = path("config", "system/fieldfold.yaml");
    options.library = path("library", "");
    options.base_directory = time_.globalPath();
    options.ranks = ranks_.get();
    options.log = print_log;
    options.steps = postProcess ? FIELDFOLD_SAVED : FIELDFOLD_LIVE;
    options.on_result = [this](const char*) { on_result(); };
    averager_.emplace(std::move(options));

    for (const ResultName& result : averager_->results()) {
      if (Foam::word::validate(result.average) == result.average) continue;
      throw Error(FIELDFOLD_ERROR_CONFIG,
                  "the average '" + std::string(result.average) + "' needs a name that an OpenFOAM field can have");
    }
    fields_ = averager_->fields();
    cells_.describe_to(*averager_);
  }

  template <class Visit>
  void with_field(const std::string& name, Visit visit) const {
    const bool found = any_type([&](auto type) {
      const auto* field = mesh_.findObject<VolField<decltype(type)>>(Foam::word(name, /*doStrip=*/false));
      if (field) visit(*field);
      return field != nullptr;
    });
    if (found) return;
    std::string message = "the solver has no volume field '" + name + "'. It has:";
    any_type([&](auto type) {
      for (const Foam::word& other : mesh_.sortedNames<VolField<decltype(type)>>()) message.append(" ").append(other);
      return false;
    });
    throw Error(FIELDFOLD_ERROR_CONFIG, message);
  }

  void declare_fields() {
    ResultFields::Dimensions dimensions;
    for (const std::string& name : fields_) {
      with_field(name, [&](const auto& field) {
        using Type = typename std::decay_t<decltype(field)>::value_type;
        averager_->declare(Declaration(name.c_str()).components(Foam::pTraits<Type>::nComponents));
        dimensions.emplace(name, field.dimensions());
      });
    }
    results_.emplace(mesh_, cells_, std::move(dimensions));
  }

  void step() {
    // A field's memory moves between steps.
    boxes_.clear();
    for (const std::string& name : fields_) {
      with_field(name, [&](const auto& field) { cells_.append_boxes(name.c_str(), field, boxes_); });
    }
    const double now = time_.value();
    const double begin = previous_time_ ? *previous_time_ : first_interval_begin();
    previous_time_ = now;
    averager_->step(Step(now, now - begin).number(time_.timeIndex()), boxes_);
    stepped_index_ = time_.timeIndex();
  }

  double first_interval_begin() const {
    if (postProcess) return time_.value();  // The first saved time only sets the clock.
    if (time_.timeIndex() == time_.startTimeIndex() + 1) return exact_start(time_);
    return time_.value() - time_.deltaTValue();
  }

  /// A time directory that held only averages would break `startFrom latestTime`, so the solver writes there too.
  void make_write_time() const {
    if (!time_.writeTime() && !postProcess) const_cast<Foam::Time&>(time_).writeNow();
  }

  void write_results(bool cut_short = false) {
    if (averager_->output().directory) results_->write(*averager_, undefined_, cut_short);
  }

  void on_result() {
    // A window that close cuts short can be read only now. Afterwards the latest finished one is the result again.
    if (!std::exchange(result_due_, true) && has_ended_) {
      make_write_time();
      write_results(true);
    }
  }

  /// The solver's own write comes before this step's sample, and `write` follows it.
  void on_write() {
    if (stepped_index_ == time_.timeIndex() && !has_ended_) guarded([&] { checkpoint(); });
  }

  /// Writes a checkpoint that stays as long as this time's directory does, in the case or decomposed in either way.
  void checkpoint() {
    if (postProcess) return;
    std::vector<std::string> directories;
    for (const std::string& part :
         {std::string("."), std::string("processor0"), "processors" + std::to_string(Foam::UPstream::nProcs())}) {
      directories.push_back(time_.globalPath() / Foam::fileName(part) / time_.timeName());
    }
    averager_->checkpoint(directories);
  }

  bool stop_when_converged_ = false;
  double undefined_ = 0;
  bool result_due_ = false;
  bool has_ended_ = false;
  std::optional<double> previous_time_;
  std::optional<Foam::label> stepped_index_;
  std::vector<std::string> fields_;
  std::vector<Array> boxes_;
  CellList cells_;
  std::optional<ResultFields> results_;
  PstreamRanks ranks_;
  WriteWatch watch_;
  std::optional<Averager> averager_;
};

defineTypeNameAndDebug(FunctionObject, 0);
addToRunTimeSelectionTable(functionObject, FunctionObject, dictionary);

}  // namespace fieldfold::openfoam
