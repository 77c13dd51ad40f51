/* Finds and loads libfieldfold.so at run time, so that a solver links nothing of fieldfold. C99 or C++. */
#ifndef FIELDFOLD_LOADER_H
#define FIELDFOLD_LOADER_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fieldfold.h"

typedef struct fieldfold_library {
  const fieldfold_api* api; /* The function table, or NULL unless the library is loaded. */
  void* handle;
  char message[1024]; /* Why loading failed. */
} fieldfold_library;

/* Destroy the library's averagers first. Unloading is harmless after a failed load, and a second time. */
static inline void fieldfold_unload(fieldfold_library* library) {
  if (library->handle) dlclose(library->handle);
  library->handle = NULL;
  library->api = NULL;
}

/* Loads `path`; if that is NULL or empty, $FIELDFOLD_LIBRARY; if that is too, what the system's search finds.
 * A library that was named is never replaced by another. It prints nothing: whether a failure matters is for the solver
 * to say. */
static inline fieldfold_status fieldfold_load(fieldfold_library* library, const char* path) {
  const char* hint = "";
  const fieldfold_api* (*get_api)(void);
  const fieldfold_api* api = NULL;
  void* symbol;

  memset(library, 0, sizeof *library);
  if (!path || !*path) {
    path = getenv("FIELDFOLD_LIBRARY");
    hint = " (named by FIELDFOLD_LIBRARY)";
  }
  if (!path || !*path) {
    path = "libfieldfold.so";
    hint = " (set FIELDFOLD_LIBRARY to its path)";
  }

  library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library->handle) {
    snprintf(library->message, sizeof library->message, "cannot load %s%s: %s", path, hint, dlerror());
    return FIELDFOLD_ERROR_LIBRARY_NOT_FOUND;
  }

  symbol = dlsym(library->handle, "fieldfold_get_api");
  if (symbol) {
    memcpy(&get_api, &symbol, sizeof get_api); /* ISO C has no cast from an object to a function. */
    api = get_api();
  }
  if (!api) {
    snprintf(library->message, sizeof library->message, "%s%s is not fieldfold: no fieldfold_get_api answers in it",
             path, hint);
    fieldfold_unload(library);
    return FIELDFOLD_ERROR_LIBRARY_FOREIGN;
  }
  if (api->size < sizeof *api) {
    snprintf(library->message, sizeof library->message,
             "%s%s is older than the fieldfold headers that this program was built with: its table has %zu bytes of "
             "%zu",
             path, hint, api->size, sizeof *api);
    fieldfold_unload(library);
    return FIELDFOLD_ERROR_LIBRARY_TOO_OLD;
  }
  library->api = api;
  return FIELDFOLD_OK;
}
/* NOLINTEND(modernize-*) */

#endif
