// Builders for the C interface's structs. None allocates or copies: names and data must outlive the call that they are
// passed to.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <fieldfold/fieldfold.h>
#include <fieldfold/error.hpp>

namespace fieldfold {
namespace detail {

/// Takes any integer, so that `{view.extent(0), ny}` is no narrowing conversion.
class Index {
 public:
  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer> || std::is_enum_v<Integer>>>
  constexpr Index(Integer value) : value_(static_cast<std::int64_t>(value)) {}
  constexpr operator std::int64_t() const { return value_; }

 private:
  std::int64_t value_;
};

/// The C interface's code for a number type.
template <class T>
constexpr std::int32_t type_of() {
  using Number = std::remove_cv_t<T>;
  constexpr bool is_signed_integer = std::is_integral_v<Number> && std::is_signed_v<Number>;
  static_assert(
      std::is_same_v<Number, float> || std::is_same_v<Number, double> || (is_signed_integer && sizeof(T) >= 4),
      "fieldfold takes float, double and signed integers of 32 or 64 bits: convert the field to one of them");
  if (is_signed_integer) return sizeof(T) == 4 ? FIELDFOLD_INT32 : FIELDFOLD_INT64;
  return sizeof(T) == 4 ? FIELDFOLD_FLOAT32 : FIELDFOLD_FLOAT64;
}

template <class Struct>
Struct sized() {
  Struct blank{};
  blank.size = sizeof(Struct);
  return blank;
}

template <class From, class To, std::size_t Axes>
std::int32_t assign(To (&to)[Axes], std::initializer_list<From> from, const char* what) {
  if (from.size() > Axes) {
    throw Error(FIELDFOLD_ERROR_ARGUMENT,
                std::to_string(from.size()) + " " + what + " were given, but the most is " + std::to_string(Axes));
  }
  std::copy(from.begin(), from.end(), to);
  return static_cast<std::int32_t>(from.size());
}

}  // namespace detail

/// One integer, of any type, for each axis.
using Indices = std::initializer_list<detail::Index>;

/// The whole grid, the same on every rank.
class Grid {
 public:
  explicit Grid(Indices cells) { raw_.dimensions = detail::assign(raw_.cells, cells, "cell counts"); }
  explicit Grid(const fieldfold_grid& raw) : raw_(raw) {}

  /// Describes this rank's part of a flat list of cells. Global `ids` let it restart on another decomposition.
  static Grid list(std::int64_t cells, const double* volumes = nullptr, const std::int64_t* ids = nullptr) {
    Grid grid({cells});
    grid.raw_.is_list = 1;
    grid.raw_.volumes = volumes;
    grid.raw_.ids = ids;
    return grid;
  }

  Grid& origin(std::initializer_list<double> coordinates) {
    detail::assign(raw_.origin, coordinates, "coordinates");
    return *this;
  }
  Grid& spacing(std::initializer_list<double> widths) {
    detail::assign(raw_.spacing, widths, "spacings");
    return *this;
  }
  Grid& periodic(std::initializer_list<bool> flags) {
    detail::assign(raw_.periodic, flags, "periodic flags");
    return *this;
  }
  /// Takes cells + 1 rising coordinates for each axis, or null to leave that axis uniform.
  Grid& edges(std::initializer_list<const double*> coordinates) {
    detail::assign(raw_.edges, coordinates, "lists of edges");
    return *this;
  }
  /// Sets the axes' letters, such as "xz".
  Grid& axes(const char* letters) {
    raw_.axes = letters;
    return *this;
  }
  /// Sets x, y and z of each cell of a list, by which a restart notices that the cells have another order.
  Grid& centres(const double* coordinates) {
    raw_.centres = coordinates;
    return *this;
  }
  /// Lets the coordinates or volumes differ from those of the checkpoint.
  Grid& moving(bool moves = true) {
    raw_.is_moving = moves;
    return *this;
  }

  const fieldfold_grid& raw() const { return raw_; }

 private:
  fieldfold_grid raw_ = detail::sized<fieldfold_grid>();
};

/// Where a field's values lie. By default it is a scalar on cells, with no ghosts.
class Declaration {
 public:
  explicit Declaration(const char* name) { raw_.name = name; }

  Declaration& components(int count) {
    raw_.components = count;
    return *this;
  }
  /// Takes FIELDFOLD_CELL or FIELDFOLD_NODE for each axis.
  Declaration& centering(std::initializer_list<int> axes) {
    detail::assign(raw_.centering, axes, "centerings");
    return *this;
  }
  Declaration& on_nodes() { return centering({FIELDFOLD_NODE, FIELDFOLD_NODE, FIELDFOLD_NODE}); }
  Declaration& on_particles() {
    raw_.is_particle = 1;
    return *this;
  }
  /// Sets the number of ghost layers on each side, for each axis.
  Declaration& ghosts(Indices layers) {
    detail::assign(raw_.ghosts, layers, "ghost counts");
    return *this;
  }

  const fieldfold_field& raw() const { return raw_; }

 private:
  fieldfold_field raw_ = detail::sized<fieldfold_field>();
};

/// A view of somebody's memory: by default dense, in C order, in host memory. The axes are x, y, z, then the
/// components.
class Array {
 public:
  template <class T>
  Array(const char* name, T* data, Indices extents) {
    raw_.name = name;
    raw_.data = const_cast<std::remove_cv_t<T>*>(data);
    raw_.type = detail::type_of<T>();
    raw_.dimensions = detail::assign(raw_.extent, extents, "extents");
  }
  /// `owner`, if any, lives as long as the array and its copies do.
  explicit Array(const fieldfold_array& raw, std::shared_ptr<const void> owner = nullptr)
      : raw_(raw), owner_(std::move(owner)) {}

  /// Makes x vary fastest.
  Array& fortran_order() {
    raw_.order = FIELDFOLD_FORTRAN_ORDER;
    return *this;
  }
  Array& byte_strides(Indices strides) {
    if (detail::assign(raw_.stride, strides, "strides") != raw_.dimensions) {
      throw Error(FIELDFOLD_ERROR_ARGUMENT, "an array needs one stride for each of its extents");
    }
    raw_.order = FIELDFOLD_STRIDED;
    return *this;
  }
  /// Sets the memory space: FIELDFOLD_HOST or FIELDFOLD_CUDA.
  Array& memory(std::int32_t space) {
    raw_.memory = space;
    return *this;
  }
  /// Makes the array a box of the grid, whose first value that is not a ghost has this global index.
  Array& at(Indices lo) {
    detail::assign(raw_.lo, lo, "indices");
    raw_.is_box = 1;
    return *this;
  }
  /// Gives a particle field a counter, in the same memory as the data, that says how many entries are in use.
  Array& length(const std::uint64_t* counter) {
    raw_.length = counter;
    return *this;
  }

  template <class T>
  T* data() const {
    if (detail::type_of<T>() != raw_.type) throw Error(FIELDFOLD_ERROR_ARGUMENT, "the array holds another number type");
    return static_cast<T*>(raw_.data);
  }
  const fieldfold_array& raw() const { return raw_; }

 private:
  fieldfold_array raw_ = detail::sized<fieldfold_array>();
  std::shared_ptr<const void> owner_;
};

/// Views a field's values, for `Averager::step`.
template <class T>
Array field(const char* name, const T* data, Indices extents) {
  return Array(name, data, extents);
}

/// The clock of one sample.
class Step {
 public:
  /// The sample stands for (time - dt, time].
  Step(double time, double dt) {
    raw_.time = time;
    raw_.dt = dt;
  }
  /// The sample stands for the time since the previous call.
  explicit Step(double time) : Step(time, 0) { raw_.flags = FIELDFOLD_STEP_NO_DT; }

  /// Sets the solver's own step number, for files and messages.
  Step& number(std::int64_t value) {
    raw_.number = value;
    raw_.flags |= FIELDFOLD_STEP_NUMBERED;
    return *this;
  }
  /// Says that boxes have changed or moved since the last step. Say so on every rank.
  Step& moved() {
    raw_.flags |= FIELDFOLD_STEP_MOVED;
    return *this;
  }
  /// Sets the stream that the device arrays were computed on.
  Step& stream(void* handle) {
    raw_.stream = handle;
    return *this;
  }

  const fieldfold_step& raw() const { return raw_; }

 private:
  fieldfold_step raw_ = detail::sized<fieldfold_step>();
};

/// Names a result: `{"settled", "phi", "mean"}`.
struct ResultName {
  const char* average;
  const char* field;
  const char* statistic;
  int bin = 0;
};

}  // namespace fieldfold
