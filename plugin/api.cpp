// The function table: exceptions become statuses, and the solver's floating-point environment stays outside.
#include <string>

#include "fieldfold/fieldfold.h"
#include "input/input.hpp"
#include "kernels/default_arithmetic.hpp"
#include "plugin/base/sized.hpp"
#include "plugin/handle.hpp"
#include "plugin/plan/vocabulary.hpp"

struct fieldfold_averager : fieldfold::plugin::Handle {
  using Handle::Handle;
};

namespace fieldfold::plugin {
namespace {

thread_local std::string last_message;

template <class Work>
fieldfold_status guarded(Work work) noexcept {
  const kernels::DefaultArithmetic arithmetic;
  try {
    work();
    return FIELDFOLD_OK;
  } catch (...) {
    try {
      const Error error = current_error();
      last_message = error.what();
      return error.status;
    } catch (const std::bad_alloc&) {
      last_message = "out of memory";  // This text is short enough to need no allocation.
      return FIELDFOLD_ERROR_MEMORY;
    }
  }
}

template <class T>
T& required(T* pointer, std::string_view what) {
  if (pointer == nullptr) refuse("{} is a null pointer", what);
  return *pointer;
}

template <class Work>
fieldfold_status with(fieldfold_averager* handle, Work work) noexcept {
  return guarded([&] { work(required<Handle>(handle, "the averager")); });
}

template <class T>
void hand_out(std::span<const T* const> list, const T* const** items, std::size_t* count) {
  required(items, "the list") = list.data();
  required(count, "the count") = list.size();
}

const char* schema() {
  const char* text = "";
  guarded([&] {
    static const std::string built = input::json_schema(vocabulary());
    text = built.c_str();
  });
  return text;
}

fieldfold_status create(const fieldfold_options* options, fieldfold_averager** handle) {
  return guarded([&] {
    required(handle, "the place for the averager") = nullptr;
    *handle = new fieldfold_averager(copy_in(options, "`options`"));
  });
}

fieldfold_status grid(fieldfold_averager* handle, const fieldfold_grid* grid) {
  return with(handle, [&](Handle& self) { self.averager().set_grid(copy_in(grid, "the grid")); });
}

fieldfold_status declare(fieldfold_averager* handle, const fieldfold_field* field) {
  return with(handle, [&](Handle& self) { self.averager().declare(copy_in(field, "the field")); });
}

fieldfold_status fields(fieldfold_averager* handle, const char* const** names, std::size_t* count) {
  return with(handle, [&](Handle& self) { hand_out(self.fields(), names, count); });
}

fieldfold_status needs(fieldfold_averager* handle, const fieldfold_step* step, const char* field,
                       std::int32_t* needed) {
  return with(handle, [&](Handle& self) {
    required(needed, "`needed`") =
        self.averager().needs(copy_in(step, "the step"), &required(field, "the field")) ? 1 : 0;
  });
}

fieldfold_status lend(fieldfold_averager* handle, fieldfold_array* array, void* stream) {
  return with(handle, [&](Handle& self) {
    fieldfold_array lent = copy_in(array, "the array");
    self.averager().lend(lent, stream);
    copy_out(lent, array);
  });
}

fieldfold_status step(fieldfold_averager* handle, const fieldfold_step* step) {
  return with(handle, [&](Handle& self) { self.averager().step(copy_in(step, "the step")); });
}

fieldfold_status steps_in_flight(fieldfold_averager* handle, std::int64_t* count) {
  return with(handle, [&](Handle& self) { required(count, "the count") = self.averager().steps_in_flight(); });
}

fieldfold_status results(fieldfold_averager* handle, const fieldfold_result* const** results, std::size_t* count) {
  return with(handle, [&](Handle& self) { hand_out(self.results(), results, count); });
}

fieldfold_status describe(fieldfold_averager* handle, fieldfold_result* result) {
  return with(handle, [&](Handle& self) {
    fieldfold_result described = copy_in(result, "the result");
    self.averager().describe(described);
    copy_out(described, result);
  });
}

fieldfold_status read(fieldfold_averager* handle, const fieldfold_result* result, const fieldfold_array* into,
                      void* stream) {
  return with(handle, [&](Handle& self) {
    self.averager().read(copy_in(result, "the result"), copy_in(into, "the array"), stream);
  });
}

fieldfold_status diagnostics(fieldfold_averager* handle, const fieldfold_diagnostic* const** diagnostics,
                             std::size_t* count) {
  return with(handle, [&](Handle& self) { hand_out(self.diagnostics(), diagnostics, count); });
}

fieldfold_status selection(fieldfold_averager* handle, const char* name, const fieldfold_array* const** columns,
                           std::size_t* count) {
  return with(handle, [&](Handle& self) { hand_out(self.selection(&required(name, "the name")), columns, count); });
}

fieldfold_status converged(fieldfold_averager* handle, std::int32_t* converged) {
  return with(handle,
              [&](Handle& self) { required(converged, "`converged`") = self.averager().has_converged() ? 1 : 0; });
}

fieldfold_status explain(fieldfold_averager* handle, std::int32_t type, const char** text) {
  return with(handle, [&](Handle& self) { required(text, "the place for the text") = self.explain(type); });
}

fieldfold_status output_settings(fieldfold_averager* handle, fieldfold_output* output) {
  return with(handle, [&](Handle& self) {
    copy_in(output, "`output`");
    copy_out(self.output(), output);
  });
}

fieldfold_status checkpoint(fieldfold_averager* handle) {
  return with(handle, [](Handle& self) { self.averager().checkpoint({}); });
}

fieldfold_status checkpoint_for(fieldfold_averager* handle, const char* const* paths, std::size_t count) {
  return with(handle, [&](Handle& self) {
    std::vector<output::Path> solver_files;
    for (std::size_t i = 0; i < count; ++i)
      solver_files.emplace_back(&required((&required(paths, "`paths`"))[i], "a path"));
    self.averager().checkpoint(solver_files);
  });
}

// A forked child often closes and frees what it has inherited on its way out. That must leave its parent's files alone.
fieldfold_status close(fieldfold_averager* handle) {
  return with(handle, [](Handle& self) {
    if (!self.is_orphan()) self.averager().close();
  });
}

void destroy(fieldfold_averager* handle) {
  guarded([&] {
    if (handle != nullptr && !handle->is_orphan()) delete handle;
  });
}

constexpr fieldfold_api table{.size = sizeof(fieldfold_api),
                              .version = [] { return FIELDFOLD_VERSION; },
                              .message = [] { return last_message.c_str(); },
                              .schema = schema,
                              .create = create,
                              .grid = grid,
                              .declare = declare,
                              .fields = fields,
                              .needs = needs,
                              .lend = lend,
                              .step = step,
                              .steps_in_flight = steps_in_flight,
                              .results = results,
                              .describe = describe,
                              .read = read,
                              .diagnostics = diagnostics,
                              .selection = selection,
                              .converged = converged,
                              .explain = explain,
                              .output = output_settings,
                              .checkpoint = checkpoint,
                              .close = close,
                              .destroy = destroy,
                              .checkpoint_for = checkpoint_for};

}  // namespace
}  // namespace fieldfold::plugin

[[gnu::visibility("default")]] const fieldfold_api* fieldfold_get_api() { return &fieldfold::plugin::table; }
