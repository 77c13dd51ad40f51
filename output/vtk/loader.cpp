#include "output/vtk/loader.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace fieldfold::output::vtk {
namespace {

constexpr const char* module_file = "libfieldfold_vtk.so";

std::atomic<int> leases = 0;
std::atomic<bool> exiting = false;

Path own_folder() {
  Dl_info info{};
  ::dladdr(&leases, &info);
  std::error_code error;
  return std::filesystem::canonical(info.dli_fname, error).parent_path();
}

// The folder is found as the plugin loads, since its path may be relative and the solver may change directory.
const Path home = own_folder();

/// Tells whether the solver's global symbols hold a VTK other than the module's. The module would bind to it and crash.
bool foreign_vtk_is_global() {
  constexpr const char* symbol = "_ZN13vtkObjectBase6DeleteEv";
  const void* global = ::dlsym(RTLD_DEFAULT, symbol);
  if (global == nullptr) return false;
  void* own = ::dlopen(FIELDFOLD_VTK_CORE, RTLD_LAZY | RTLD_NOLOAD);
  if (own == nullptr) return true;
  const bool foreign = ::dlsym(own, symbol) != global;
  ::dlclose(own);
  return foreign;
}

void wait_for_leases() {
  exiting = true;
  while (leases > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

const Module* load() {
  Path path = home / module_file;
  // A program in bin/ that has this code linked in finds the module in lib/.
  if (std::error_code error; !std::filesystem::exists(path, error) && home.filename() == "bin") {
    path = home.parent_path() / "lib" / module_file;
  }
  // Symbols are bound at once, so that a VTK which the solver loads later cannot capture our calls. Binding needs libm,
  // which Debian's VTK forgets to link in one place but the plugin has already loaded. DEEPBIND is used only where it
  // is needed, since it breaks sanitizers and the solver's std::cerr.
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | (foreign_vtk_is_global() ? RTLD_DEEPBIND : 0));
  const void* table = library != nullptr ? ::dlsym(library, module_symbol) : nullptr;
  if (table == nullptr) throw Error(fmt::format("cannot load the VTK writers, {}: {}", path.string(), ::dlerror()));
  std::atexit(wait_for_leases);  // This handler is registered after VTK's destructors, so it runs before them.
  ::pthread_atfork(nullptr, nullptr, [] { leases = 0; });
  return static_cast<const Module*>(table);
}

}  // namespace

Lease::Lease() {
  static const Module* const loaded = load();
  module_ = loaded;
  ++leases;
  if (exiting) {
    --leases;
    throw Error("the process is exiting and VTK has shut down; close the averager before main returns");
  }
}

Lease::~Lease() { --leases; }

}  // namespace fieldfold::output::vtk
