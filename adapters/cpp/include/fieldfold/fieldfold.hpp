// fieldfold for C++17 solvers: the C interface with RAII and exceptions. It loads the plugin, and links nothing.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <fieldfold/loader.h>
#include <fieldfold/descriptors.hpp>
#include <fieldfold/error.hpp>

namespace fieldfold {

/// The plugin, loaded for as long as this lives. An Averager has its own.
class Library {
 public:
  /// Loads the library at `path`. An empty path means $FIELDFOLD_LIBRARY, or else the system's search.
  explicit Library(const std::string& path = {}) {
    if (const auto status = fieldfold_load(&library_, path.c_str())) throw Error(status, library_.message);
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { fieldfold_unload(&library_); }

  std::string version() const { return api().version(); }
  /// The JSON Schema of the YAML.
  std::string schema() const { return api().schema(); }
  const fieldfold_api& api() const { return *library_.api; }

 private:
  fieldfold_library library_;
};

/// An averager's options: see fieldfold_options. What a callback throws comes out of the averager's call that ran it,
/// once that call is complete.
struct Options {
  std::string config_path;
  std::string config_text;
  std::string base_directory;
  std::string library;
  const fieldfold_ranks* ranks = nullptr;
  std::function<void(int level, const char* text)> log;
  std::function<void(const char* average)> on_result;
  bool dry_run = false;
  std::int32_t steps = FIELDFOLD_LIVE;
};

/// One column of diagnostics.csv: see fieldfold_diagnostic.
struct Diagnostic {
  double value;
  std::int64_t integer;
  bool is_integer;
  double total;
  double mean;
  double standard_error;
};

/// One column of a selection. It views the averager's memory, and is valid until that is next called.
class Column {
 public:
  explicit Column(const fieldfold_array& raw) : raw_(raw) {}

  std::int64_t size() const { return raw_.extent[0]; }
  std::int64_t components() const { return raw_.dimensions > 1 ? raw_.extent[1] : 1; }

  template <class T = double>
  T get(std::int64_t record, std::int64_t component = 0) const {
    const char* at = static_cast<const char*>(raw_.data) + record * raw_.stride[0] + component * raw_.stride[1];
    if (raw_.type == FIELDFOLD_INT64) return static_cast<T>(*reinterpret_cast<const std::int64_t*>(at));
    return static_cast<T>(*reinterpret_cast<const double*>(at));
  }

 private:
  fieldfold_array raw_;
};

/// Computes what one YAML file asks for. Every failure throws an Error.
class Averager {
 public:
  explicit Averager(const std::string& config_path) : Averager(from_file(config_path)) {}

  explicit Averager(Options options) : state_(std::make_unique<State>(std::move(options))) {
    const Options& given = state_->options;
    const auto or_null = [](const std::string& text) { return text.empty() ? nullptr : text.c_str(); };
    auto raw = detail::sized<fieldfold_options>();
    raw.config_path = or_null(given.config_path);
    raw.config_text = or_null(given.config_text);
    raw.base_directory = or_null(given.base_directory);
    raw.ranks = given.ranks;
    raw.dry_run = given.dry_run;
    raw.steps = given.steps;
    raw.context = state_.get();
    if (given.log) raw.log = &State::log;
    if (given.on_result) raw.on_result = &State::on_result;
    check(state_->library.api().create(&raw, &state_->handle));
    state_->open = true;
  }

  void grid(const Grid& grid) { call(&fieldfold_api::grid, &grid.raw()); }
  void declare(const Declaration& field) { call(&fieldfold_api::declare, &field.raw()); }

  /// The fields that the YAML names.
  std::vector<std::string> fields() {
    const char* const* names = nullptr;
    std::size_t count = 0;
    call(&fieldfold_api::fields, &names, &count);
    return {names, names + count};
  }

  /// Whether that step would read the field. If not, it may be left out.
  bool needs(const Step& step, const char* field) {
    std::int32_t needed = 0;
    call(&fieldfold_api::needs, &step.raw(), field, &needed);
    return needed != 0;
  }

  /// Lends memory shaped like `like`, whose data is ignored, to compute the next step's field into. Write it on
  /// `stream` until you pass it to `step`, which you do once, and read it until the step after that.
  Array lend(const Array& like, void* stream = nullptr) {
    fieldfold_array lent = like.raw();
    call(&fieldfold_api::lend, &lent, stream);
    return Array(lent);
  }

  template <class... Arrays>
  void step(double time, double dt, const Arrays&... arrays) {
    step(Step(time, dt), arrays...);
  }

  template <class... Arrays>
  void step(const Step& step, const Arrays&... arrays) {
    static_assert((std::is_same_v<Arrays, Array> && ...), "wrap each array in fieldfold::field(name, data, extents)");
    const std::array<const fieldfold_array*, sizeof...(Arrays)> list{&arrays.raw()...};
    submit(step, list.data(), list.size());
  }

  /// Takes a step whose number of boxes is known only at run time. It allocates only when that number grows.
  void step(const Step& step, const std::vector<Array>& arrays) {
    auto& list = state().list;
    list.clear();
    for (const Array& array : arrays) list.push_back(&array.raw());
    submit(step, list.data(), list.size());
  }

  /// Returns the number of latest steps whose arrays the device may still read.
  std::int64_t steps_in_flight() {
    std::int64_t count = 0;
    call(&fieldfold_api::steps_in_flight, &count);
    return count;
  }

  /// Every result that the YAML asks for, once for each phase bin. These names last as long as the averager.
  const std::vector<ResultName>& results() {
    State& self = state();
    if (!self.results.empty()) return self.results;
    const fieldfold_result* const* list = nullptr;
    std::size_t count = 0;
    call(&fieldfold_api::results, &list, &count);
    const auto keep = [&](const char* name) { return self.names.insert(name).first->c_str(); };
    for (std::size_t i = 0; i < count; ++i) {
      for (int bin = 0; bin < std::max(list[i]->bins, 1); ++bin) {
        self.results.push_back({keep(list[i]->average), keep(list[i]->field), keep(list[i]->statistic), bin});
      }
    }
    return self.results;
  }

  /// A result's shape, and the time that it covers.
  fieldfold_result describe(const ResultName& name) {
    auto result = detail::sized<fieldfold_result>();
    result.average = name.average;
    result.field = name.field;
    result.statistic = name.statistic;
    result.bin = name.bin;
    call(&fieldfold_api::describe, &result);
    return result;
  }

  /// Reads a result, or a box of it, into your own array.
  void read(const ResultName& name, const Array& into, void* stream = nullptr) {
    const fieldfold_result result = describe(name);
    call(&fieldfold_api::read, &result, &into.raw(), stream);
  }

  /// Returns a whole result, in C order.
  std::vector<double> result(const ResultName& name) {
    const fieldfold_result result = describe(name);
    auto into = detail::sized<fieldfold_array>();
    into.dimensions = result.dimensions;
    std::copy_n(result.extent, result.dimensions, into.extent);
    if (result.components > 1) into.extent[into.dimensions++] = result.components;
    std::size_t size = 1;
    for (int axis = 0; axis < into.dimensions; ++axis) size *= static_cast<std::size_t>(into.extent[axis]);
    std::vector<double> values(size);
    into.data = values.data();
    call(&fieldfold_api::read, &result, &into, nullptr);
    return values;
  }

  /// Returns the diagnostics by column name, such as "phi_max".
  std::map<std::string, Diagnostic> diagnostics() {
    const fieldfold_diagnostic* const* list = nullptr;
    std::size_t count = 0;
    call(&fieldfold_api::diagnostics, &list, &count);
    std::map<std::string, Diagnostic> columns;
    for (std::size_t i = 0; i < count; ++i) {
      const fieldfold_diagnostic& d = *list[i];
      columns[d.name] = {d.value, d.integer, d.is_integer != 0, d.total, d.mean, d.standard_error};
    }
    return columns;
  }

  /// The latest step's records, by column: "index" and the kept fields.
  std::map<std::string, Column> selection(const char* name) {
    const fieldfold_array* const* list = nullptr;
    std::size_t count = 0;
    call(&fieldfold_api::selection, name, &list, &count);
    std::map<std::string, Column> columns;
    for (std::size_t i = 0; i < count; ++i) columns.emplace(list[i]->name, Column(*list[i]));
    return columns;
  }

  bool converged() {
    std::int32_t converged = 0;
    call(&fieldfold_api::converged, &converged);
    return converged != 0;
  }

  /// Says in words what will be computed, and how much memory fields of type T will take.
  template <class T = double>
  std::string explain() {
    const char* text = nullptr;
    call(&fieldfold_api::explain, detail::type_of<T>(), &text);
    return text;
  }

  /// Returns what the YAML says under `output`.
  fieldfold_output output() {
    auto output = detail::sized<fieldfold_output>();
    call(&fieldfold_api::output, &output);
    return output;
  }

  /// Returns once the checkpoint is on disk. Call it just before the solver saves its own state. It is kept for as long
  /// as one of the paths in `keep_for` exists, such as the solver's own file.
  void checkpoint(const std::vector<std::string>& keep_for = {}) {
    std::vector<const char*> paths;
    paths.reserve(keep_for.size());
    for (const std::string& path : keep_for) paths.push_back(path.c_str());
    call(&fieldfold_api::checkpoint_for, paths.data(), paths.size());
  }

  /// Writes a checkpoint and the last results, which stay readable. If files could not be written, it can be repeated.
  /// The destructor closes too, unless an exception is passing, but can only log a failure.
  void close() {
    state().open = false;
    call(&fieldfold_api::close);
  }

  Averager(Averager&&) noexcept = default;
  Averager& operator=(Averager&&) = delete;

  ~Averager() {
    // While unwinding the other ranks may not come to the collective close, and the last step is in doubt.
    if (!state_ || !state_->open || std::uncaught_exceptions() > state_->exceptions_at_start) return;
    try {
      close();
    } catch (const std::exception& error) {
      state_->warn(error.what());
    } catch (...) {
      state_->warn("a callback failed while the averager closed");
    }
  }

 private:
  // The state lives on the heap, so that the callbacks' context survives a move.
  struct State {
    explicit State(Options given) : options(std::move(given)), library(options.library) {}
    ~State() {
      if (handle) library.api().destroy(handle);
    }

    // No exception may cross the C interface.
    template <class Callback, class... Arguments>
    void run(const Callback& callback, Arguments... arguments) noexcept {
      std::exception_ptr earlier = std::exchange(thrown, nullptr);  // The callback may call the averager.
      try {
        callback(arguments...);
      } catch (...) {
        thrown = std::current_exception();
      }
      if (earlier) thrown = earlier;
    }
    static void log(void* context, std::int32_t level, const char* text) {
      auto& self = *static_cast<State*>(context);
      self.run(self.options.log, level, text);
    }
    static void on_result(void* context, const char* average) {
      auto& self = *static_cast<State*>(context);
      self.run(self.options.on_result, average);
    }
    void warn(const char* text) noexcept {
      if (options.log) {
        run(options.log, FIELDFOLD_LOG_WARNING, text);
      } else {
        std::fprintf(stderr, "fieldfold: %s\n", text);
      }
    }

    Options options;
    Library library;
    fieldfold_averager* handle = nullptr;
    bool open = false;
    int exceptions_at_start = std::uncaught_exceptions();
    std::exception_ptr thrown;
    std::vector<const fieldfold_array*> list;
    std::set<std::string> names;
    std::vector<ResultName> results;
  };

  static Options from_file(const std::string& path) {
    Options options;
    options.config_path = path;
    return options;
  }

  State& state() {
    if (!state_) throw Error(FIELDFOLD_ERROR_ARGUMENT, "this averager has been moved from");
    return *state_;
  }

  void check(fieldfold_status status) {
    const std::exception_ptr thrown = std::exchange(state_->thrown, nullptr);
    if (status != FIELDFOLD_OK) throw Error(status, state_->library.api().message());
    if (thrown) std::rethrow_exception(thrown);
  }

  template <class Function, class... Arguments>
  void call(Function fieldfold_api::*function, Arguments... arguments) {
    State& self = state();
    check((self.library.api().*function)(self.handle, arguments...));
  }

  void submit(const Step& step, const fieldfold_array* const* arrays, std::size_t count) {
    fieldfold_step raw = step.raw();
    raw.arrays = arrays;
    raw.array_count = count;
    call(&fieldfold_api::step, &raw);
  }

  std::unique_ptr<State> state_;
};

}  // namespace fieldfold
