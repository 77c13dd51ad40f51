/* The two things that the Fortran module needs C for: the loader, and the strides of an array section. */
#include <ISO_Fortran_binding.h>

#include <fieldfold/loader.h>

/* The library stays loaded until the program ends. */
fieldfold_status fieldfold_fortran_load(const char* path, const fieldfold_api** api, char* message, size_t capacity) {
  fieldfold_library library;
  const fieldfold_status status = fieldfold_load(&library, path);
  *api = library.api;
  snprintf(message, capacity, "%s", library.message);
  return status;
}

void fieldfold_fortran_view(const CFI_cdesc_t* array, fieldfold_array* view) {
  if (array->type == CFI_type_double) {
    view->type = FIELDFOLD_FLOAT64;
  } else if (array->type == CFI_type_float) {
    view->type = FIELDFOLD_FLOAT32;
  } else if (array->type == CFI_type_int32_t) {
    view->type = FIELDFOLD_INT32;
  } else if (array->type == CFI_type_int64_t) {
    view->type = FIELDFOLD_INT64;
  } else {
    return;
  }
  if (array->rank > 4) return;
  for (int axis = 0; axis < array->rank; ++axis) {
    if (array->dim[axis].extent < 0) return; /* An assumed-size array, a(n, *), lacks its last extent. */
    view->extent[axis] = array->dim[axis].extent;
    view->stride[axis] = array->dim[axis].sm;
  }
  view->dimensions = (unsigned char)array->rank;
  view->order = FIELDFOLD_STRIDED;
  view->data = array->base_addr;
  view->size = sizeof *view;
}
