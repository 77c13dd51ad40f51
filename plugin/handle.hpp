// An averager with the lists that the C interface hands out.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "fieldfold/fieldfold.h"
#include "plugin/averager.hpp"

namespace fieldfold::plugin {

/// A list of structs as the C interface has it: a list of pointers.
template <class T>
class PointerList {
 public:
  std::span<const T* const> assign(std::vector<T> items) {
    items_ = std::move(items);
    pointers_.clear();
    for (const T& item : items_) pointers_.push_back(&item);
    return pointers_;
  }

 private:
  std::vector<T> items_;
  std::vector<const T*> pointers_;
};

class Handle {
 public:
  explicit Handle(const fieldfold_options& options);

  /// Refuses a forked child the use of what only its parent has.
  Averager& averager();
  /// Whether the handle is such a child's copy.
  [[nodiscard]] bool is_orphan() const;

  [[nodiscard]] std::span<const char* const> fields() const { return field_pointers_; }
  [[nodiscard]] std::span<const fieldfold_result* const> results() const { return result_pointers_; }
  std::span<const fieldfold_diagnostic* const> diagnostics();
  std::span<const fieldfold_array* const> selection(const std::string& name);
  const char* explain(std::int32_t type);
  [[nodiscard]] fieldfold_output output() const;

 private:
  int generation_;
  Averager averager_;
  std::vector<std::string> field_names_;
  std::vector<const char*> field_pointers_;
  std::vector<std::vector<Result>> listed_;  ///< The results that hold the texts of `results_`.
  PointerList<fieldfold_result> results_;
  std::span<const fieldfold_result* const> result_pointers_;
  PointerList<fieldfold_diagnostic> diagnostics_;
  PointerList<fieldfold_array> columns_;
  std::string text_;
};

}  // namespace fieldfold::plugin
