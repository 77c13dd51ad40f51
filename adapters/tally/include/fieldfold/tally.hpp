// Totals and records from inside the solver's own kernels, for values that never exist as an array.
//
// A Tally or a Collector owns the memory. Its ref() is a plain value, to be passed to a CUDA kernel or captured by a
// Kokkos lambda or an OpenMP loop. Its field() goes to Averager::step, with nothing read back first.
// The order in which threads arrive, and so a collector's order and a floating-point tally's last bits, can differ
// between runs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <fieldfold/descriptors.hpp>
#include <fieldfold/tally/atomics.hpp>
#include <fieldfold/tally/memory.hpp>

namespace fieldfold {

template <class T>
class TallyRef {
 public:
  explicit TallyRef(T* total) : total_(total) {}

  /// Adds a value from any thread, under any divergence.
  FIELDFOLD_FUNCTION void add(T value) const { detail::add(total_, value); }

 private:
  T* total_;
};

template <class Record>
class CollectorRef {
 public:
  CollectorRef(Record* records, std::uint64_t capacity, std::uint64_t* offered)
      : records_(records), capacity_(capacity), offered_(offered) {}

  /// Appends a record from any thread, under any divergence. A full collector only counts it, and returns false.
  FIELDFOLD_FUNCTION bool append(const Record& record) const {
    const std::uint64_t slot = detail::take_ticket(offered_);
    if (slot >= capacity_) return false;
    records_[slot] = record;
    return true;
  }

 private:
  Record* records_;
  std::uint64_t capacity_;
  std::uint64_t* offered_;
};

/// A total that starts at zero.
template <class T, class Memory = HostMemory>
class Tally {
  static_assert(std::is_same_v<T, std::int64_t> || std::is_same_v<T, double>,
                "tally in std::int64_t or double: a narrower total soon overflows or stops growing");

 public:
  explicit Tally(const Memory& memory = Memory()) : total_(memory, 1) { clear(); }

  TallyRef<T> ref() const { return TallyRef<T>(total_.data()); }
  void clear() { total_.zero(); }

  /// Returns the total as a particle field with one entry. Ask the YAML for its `sum`.
  Array field(const char* name) const {
    total_.check_launches();
    return Array(name, total_.data(), {1}).memory(Memory::space);
  }

  /// Waits for the device, and returns the total.
  T value() const { return total_.front(); }

 private:
  detail::Buffer<T, Memory> total_;
};

/// A list of up to `capacity` records, which starts empty.
template <class Record, class Memory = HostMemory>
class Collector {
  static_assert(std::is_trivially_copyable_v<Record>, "a record is a plain struct of numbers and arrays of numbers");

 public:
  explicit Collector(std::size_t capacity, const Memory& memory = Memory())
      : records_(memory, capacity), offered_(memory, 1) {
    clear();
  }

  CollectorRef<Record> ref() const { return {records_.data(), capacity(), offered_.data()}; }
  void clear() { offered_.zero(); }

  /// One member of every record, as a particle field. A member such as `float position[3]` has components.
  template <class Member, class Owner>
  Array field(const char* name, Member Owner::*member) const {
    static_assert(std::rank_v<Member> <= 1, "a member is a number or a flat array of numbers");
    offered_.check_launches();
    const auto* first = &(records_.data()->*member);
    const std::uint64_t count = capacity();
    const auto array = [&] {
      if constexpr (std::is_array_v<Member>) {
        return Array(name, *first, {count, std::extent_v<Member>}).byte_strides({sizeof(Record), sizeof(**first)});
      } else {
        return Array(name, first, {count}).byte_strides({sizeof(Record)});
      }
    };
    return array().memory(Memory::space).length(offered_.data());
  }

  std::uint64_t capacity() const { return records_.size(); }
  /// Returns the records, which lie in the collector's own memory.
  const Record* data() const { return records_.data(); }

  /// The number of records kept, and of those that did not fit. Both calls wait for the device.
  std::uint64_t size() const { return std::min(offered_.front(), capacity()); }
  std::uint64_t dropped() const { return std::max(offered_.front(), capacity()) - capacity(); }

 private:
  detail::Buffer<Record, Memory> records_;
  detail::Buffer<std::uint64_t, Memory> offered_;
};

}  // namespace fieldfold
