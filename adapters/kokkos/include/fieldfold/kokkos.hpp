// fieldfold for Kokkos 3.4 and later: Views go in without a copy, on an execution space's stream, and come back out.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include <Kokkos_Core.hpp>
#include <Kokkos_DynRankView.hpp>
#include <Kokkos_OffsetView.hpp>

#include <fieldfold/fieldfold.hpp>
#include <fieldfold/tally/memory.hpp>

namespace fieldfold {

/// What a memory space is to the plugin. A space that it cannot reach is mirrored to host memory.
template <class MemorySpace>
struct MemorySpaceTraits {
  static constexpr bool reachable = Kokkos::SpaceAccessibility<Kokkos::HostSpace, MemorySpace>::accessible;
  static constexpr std::int32_t memory = FIELDFOLD_HOST;
};

#ifdef KOKKOS_ENABLE_CUDA
template <>
struct MemorySpaceTraits<Kokkos::CudaSpace> {
  static constexpr bool reachable = true;
  static constexpr std::int32_t memory = FIELDFOLD_CUDA;
};
template <>
struct MemorySpaceTraits<Kokkos::CudaUVMSpace> : MemorySpaceTraits<Kokkos::CudaSpace> {};
#endif

namespace detail {

template <class ExecutionSpace>
void check_launches(const ExecutionSpace&) {}

/// The memory that the plugin lends in place of `MemorySpace`. It has none that both the CPU and a GPU can use, so for
/// managed or pinned memory it lends what `ExecutionSpace` can use.
template <class MemorySpace, class ExecutionSpace>
struct LentSpace {
  using type = Kokkos::HostSpace;
  static_assert(std::is_same_v<MemorySpace, type> || Kokkos::SpaceAccessibility<ExecutionSpace, type>::accessible,
                "the plugin cannot lend this memory: allocate a View, and pass that to step");
};

#ifdef KOKKOS_ENABLE_CUDA
inline void check_launches(const Kokkos::Cuda&) { CudaMemory().check_launches(); }

template <class ExecutionSpace>
struct LentSpace<Kokkos::CudaSpace, ExecutionSpace> {
  using type = Kokkos::CudaSpace;
};
template <>
struct LentSpace<Kokkos::CudaUVMSpace, Kokkos::Cuda> : LentSpace<Kokkos::CudaSpace, Kokkos::Cuda> {};
template <>
struct LentSpace<Kokkos::CudaHostPinnedSpace, Kokkos::Cuda> : LentSpace<Kokkos::CudaSpace, Kokkos::Cuda> {};
#endif

inline bool is_in(std::int32_t memory, const Array& array) { return array.raw().memory == memory; }
inline bool is_in(std::int32_t memory, const std::vector<Array>& arrays) {
  return std::any_of(arrays.begin(), arrays.end(), [&](const Array& array) { return is_in(memory, array); });
}

/// Calls `use(stream)` so that what the plugin does with `arrays` comes after the work that is on `exec` now, and
/// before any that follows.
template <class ExecutionSpace, class Use, class... Arrays>
void in_order(const ExecutionSpace& exec, const Use& use, const Arrays&... arrays) {
  if ((is_in(FIELDFOLD_HOST, arrays) || ...)) exec.fence();  // The plugin uses host memory at once.
#ifdef KOKKOS_ENABLE_CUDA
  if constexpr (std::is_same_v<ExecutionSpace, Kokkos::Cuda>) {
    use(exec.cuda_stream());
  } else if ((is_in(FIELDFOLD_CUDA, arrays) || ...)) {
    // No stream is ordered with a CPU execution space, and any instance may have written the arrays.
    Kokkos::fence();
    const Kokkos::Cuda device;
    try {
      use(device.cuda_stream());
    } catch (...) {
      device.fence();  // A step that reports a bad value has still been taken.
      throw;
    }
    device.fence();
  } else {
    use(nullptr);
  }
#else
  use(nullptr);
#endif
}

template <class T>
using IfExecutionSpace = std::enable_if_t<Kokkos::is_execution_space<T>::value>;

template <class MemorySpace>
using Bytes = Kokkos::View<char*, MemorySpace, Kokkos::MemoryUnmanaged>;

/// Only `stride(pointer)` works for every kind of View in every version, and a layout does not imply contiguity.
template <class View>
Array describe(const char* name, const View& view, int rank) {
  fieldfold_array raw = Array(name, view.data(), {}).raw();
  if (rank > 4) throw Error(FIELDFOLD_ERROR_ARGUMENT, std::string(name) + " has more than 3 axes and its components");
  std::size_t strides[9] = {};
  view.stride(strides);
  raw.memory = MemorySpaceTraits<typename View::memory_space>::memory;
  raw.order = FIELDFOLD_STRIDED;
  raw.dimensions = rank;
  for (int axis = 0; axis < rank; ++axis) {
    raw.extent[axis] = view.extent(axis);
    raw.stride[axis] = strides[axis] * sizeof(typename View::value_type);
  }
  return Array(raw);
}

template <class T, class... Properties>
Array describe(const char* name, const Kokkos::View<T, Properties...>& view) {
  static_assert(int(Kokkos::View<T, Properties...>::rank) <= 4,
                "a field has at most 3 axes and its components: pass a subview");
  return describe(name, view, int(Kokkos::View<T, Properties...>::rank));
}

template <class T, class... Properties>
Array describe(const char* name, const Kokkos::DynRankView<T, Properties...>& view) {
  return describe(name, view, int(view.rank()));
}

template <class T, class... Properties>
Array describe(const char* name, const Kokkos::Experimental::OffsetView<T, Properties...>& view) {
  return describe(name, view.view());
}

/// Returns a View's bytes from the first to the last, gaps included.
template <class View>
Bytes<typename View::memory_space> span_of(const Array& array) {
  const fieldfold_array& raw = array.raw();
  std::size_t bytes = sizeof(typename View::value_type);
  for (int axis = 0; axis < raw.dimensions; ++axis) {
    if (raw.extent[axis] == 0) return {};
    bytes += (raw.extent[axis] - 1) * raw.stride[axis];
  }
  return Bytes<typename View::memory_space>(static_cast<char*>(raw.data), bytes);
}

/// Copies a View to host memory with the same strides. It waits for all of Kokkos' work.
template <class View>
Array mirror(const Array& array) {
  const auto span = span_of<View>(array);
  const auto copy = std::make_shared<std::vector<char>>(span.size());
  Kokkos::deep_copy(Bytes<Kokkos::HostSpace>(copy->data(), copy->size()), span);
  fieldfold_array raw = array.raw();
  raw.data = copy->data();
  raw.memory = FIELDFOLD_HOST;
  return Array(raw, copy);
}

}  // namespace detail

/// Makes a field of any View, subview, OffsetView or DynRankView. Its axes are x, y, z, then the components, whatever
/// its layout. An OffsetView's offsets are not looked at: declare its ghosts, and place a box with `.at`.
template <class View, class MemorySpace = typename View::memory_space>
Array field(const char* name, const View& view) {
  if constexpr (MemorySpaceTraits<MemorySpace>::reachable) {
    return detail::describe(name, view);
  } else {
    return detail::mirror<View>(detail::describe(name, view));
  }
}

/// An Averager whose calls also take an execution space, and are then ordered with the work on it.
class KokkosAverager : public Averager {
 public:
  using Averager::Averager;
  using Averager::lend;
  using Averager::read;
  using Averager::step;

  template <class ExecutionSpace, class... Arrays, class = detail::IfExecutionSpace<ExecutionSpace>>
  void step(const ExecutionSpace& exec, double time, double dt, const Arrays&... arrays) {
    step(exec, Step(time, dt), arrays...);
  }

  /// `arrays` are fields, or one std::vector of them.
  template <class ExecutionSpace, class... Arrays, class = detail::IfExecutionSpace<ExecutionSpace>>
  void step(const ExecutionSpace& exec, Step clock, const Arrays&... arrays) {
    const auto take = [&](void* stream) { Averager::step(clock.stream(stream), arrays...); };
    detail::in_order(exec, take, arrays...);
  }

  /// Lends an unmanaged View to compute the next step's field into, which `step` then need not copy. Write it on `exec`
  /// until you pass it to `step`, and read it until the step after that. In place of managed or pinned memory it lies
  /// in CudaSpace if `exec` is CUDA, and otherwise in HostSpace.
  template <class View, class ExecutionSpace, class... Extents, class = detail::IfExecutionSpace<ExecutionSpace>>
  auto lend(const ExecutionSpace& exec, const char* name, Extents... extents) {
    using Layout = typename View::array_layout;
    using Value = typename View::value_type;
    using Space = typename detail::LentSpace<typename View::memory_space, ExecutionSpace>::type;
    using Device = std::conditional_t<std::is_same_v<Space, typename View::memory_space>, typename View::device_type,
                                      Kokkos::Device<ExecutionSpace, Space>>;
    using Lent = Kokkos::View<typename View::data_type, Layout, Device, Kokkos::MemoryUnmanaged>;
    static_assert(MemorySpaceTraits<typename View::memory_space>::reachable,
                  "the plugin cannot lend this memory: allocate a View, and pass that to step");
    static_assert(std::is_same_v<Layout, Kokkos::LayoutLeft> || std::is_same_v<Layout, Kokkos::LayoutRight>,
                  "lent memory is dense: ask for LayoutLeft or LayoutRight");
    fieldfold_array shape = detail::describe(name, Lent(static_cast<Value*>(nullptr), extents...)).raw();
    shape.order = std::is_same_v<Layout, Kokkos::LayoutLeft> ? FIELDFOLD_FORTRAN_ORDER : FIELDFOLD_C_ORDER;
    Array array(shape);
    const auto borrow = [&](void* stream) { array = Averager::lend(array, stream); };
    detail::in_order(exec, borrow, array);
    return Lent(array.data<Value>(), extents...);
  }

  /// Reads a result into a View of float or double: all of it or, with `lo`, the box that begins there.
  template <class ExecutionSpace, class View, class = detail::IfExecutionSpace<ExecutionSpace>>
  void read(const ExecutionSpace& exec, const ResultName& name, const View& view, Indices lo = {}) {
    static_assert(!std::is_const_v<typename View::value_type>, "a result cannot be read into a View of const");
    Array into = field(name.field, view);
    if (lo.size() > 0) into.at(lo);
    if constexpr (Kokkos::SpaceAccessibility<Kokkos::HostSpace, typename View::memory_space>::accessible) {
      // A result that is kept in host memory is read there, which managed memory allows.
      if (detail::is_in(FIELDFOLD_CUDA, into)) into.memory(describe(name).memory);
    }
    const auto fill = [&](void* stream) { Averager::read(name, into, stream); };
    detail::in_order(exec, fill, into);
    if constexpr (!MemorySpaceTraits<typename View::memory_space>::reachable) {
      const auto span = detail::span_of<View>(detail::describe(name.field, view));
      Kokkos::deep_copy(span, detail::Bytes<Kokkos::HostSpace>(static_cast<char*>(into.raw().data), span.size()));
    }
  }
};

/// Puts a Tally or a Collector (see tally.hpp) in an execution space's memory. Clearing and reading are ordered on it.
template <class ExecutionSpace = Kokkos::DefaultExecutionSpace>
struct KokkosMemory {
  using MemorySpace = typename ExecutionSpace::memory_space;
  static_assert(MemorySpaceTraits<MemorySpace>::reachable, "tallies and collectors work on the CPU and on CUDA");

  static constexpr std::int32_t space = MemorySpaceTraits<MemorySpace>::memory;
  ExecutionSpace exec;

  void* allocate(std::size_t bytes) const { return Kokkos::kokkos_malloc<MemorySpace>("fieldfold::tally", bytes); }
  void release(void* data) const { Kokkos::kokkos_free<MemorySpace>(data); }
  void zero(void* data, std::size_t bytes) const {
    Kokkos::deep_copy(exec, detail::Bytes<MemorySpace>(static_cast<char*>(data), bytes), char{0});
  }
  void copy_to_host(void* to, void* from, std::size_t bytes) const {
    Kokkos::deep_copy(exec, detail::Bytes<Kokkos::HostSpace>(static_cast<char*>(to), bytes),
                      detail::Bytes<MemorySpace>(static_cast<char*>(from), bytes));
    exec.fence();
  }
  void check_launches() const { detail::check_launches(exec); }
};

}  // namespace fieldfold
