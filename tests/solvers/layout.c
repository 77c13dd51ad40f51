/* The binary interface on 64-bit machines. Solvers that are already built depend on every number here: add lines, and
 * raise a size when a struct grows at its end, but change nothing else. */
#include <stdio.h>

#include <fieldfold/fieldfold.h>

static int failures = 0;

static void pin(const char* what, size_t found, size_t pinned) {
  if (found == pinned) return;
  fprintf(stderr, "%s is %zu, but solvers were built with %zu\n", what, found, pinned);
  ++failures;
}

#define VALUE(expression, pinned) pin(#expression, expression, pinned)
#define OFFSET(type, member, pinned) pin(#type "." #member, offsetof(type, member), pinned)

int main(void) {
  VALUE(sizeof(fieldfold_ranks), 40);
  OFFSET(fieldfold_ranks, size, 0);
  OFFSET(fieldfold_ranks, rank, 8);
  OFFSET(fieldfold_ranks, count, 12);
  OFFSET(fieldfold_ranks, send, 16);
  OFFSET(fieldfold_ranks, receive, 24);
  OFFSET(fieldfold_ranks, context, 32);

  VALUE(sizeof(fieldfold_options), 72);
  OFFSET(fieldfold_options, size, 0);
  OFFSET(fieldfold_options, config_path, 8);
  OFFSET(fieldfold_options, config_text, 16);
  OFFSET(fieldfold_options, base_directory, 24);
  OFFSET(fieldfold_options, ranks, 32);
  OFFSET(fieldfold_options, log, 40);
  OFFSET(fieldfold_options, on_result, 48);
  OFFSET(fieldfold_options, context, 56);
  OFFSET(fieldfold_options, dry_run, 64);
  OFFSET(fieldfold_options, steps, 68);

  VALUE(sizeof(fieldfold_grid), 160);
  OFFSET(fieldfold_grid, size, 0);
  OFFSET(fieldfold_grid, dimensions, 8);
  OFFSET(fieldfold_grid, periodic, 12);
  OFFSET(fieldfold_grid, cells, 24);
  OFFSET(fieldfold_grid, origin, 48);
  OFFSET(fieldfold_grid, spacing, 72);
  OFFSET(fieldfold_grid, edges, 96);
  OFFSET(fieldfold_grid, axes, 120);
  OFFSET(fieldfold_grid, volumes, 128);
  OFFSET(fieldfold_grid, ids, 136);
  OFFSET(fieldfold_grid, is_list, 144);
  OFFSET(fieldfold_grid, is_moving, 148);
  OFFSET(fieldfold_grid, centres, 152);

  VALUE(sizeof(fieldfold_field), 48);
  OFFSET(fieldfold_field, size, 0);
  OFFSET(fieldfold_field, name, 8);
  OFFSET(fieldfold_field, components, 16);
  OFFSET(fieldfold_field, is_particle, 20);
  OFFSET(fieldfold_field, centering, 24);
  OFFSET(fieldfold_field, ghosts, 36);

  VALUE(sizeof(fieldfold_array), 144);
  OFFSET(fieldfold_array, size, 0);
  OFFSET(fieldfold_array, name, 8);
  OFFSET(fieldfold_array, data, 16);
  OFFSET(fieldfold_array, type, 24);
  OFFSET(fieldfold_array, memory, 28);
  OFFSET(fieldfold_array, dimensions, 32);
  OFFSET(fieldfold_array, order, 36);
  OFFSET(fieldfold_array, extent, 40);
  OFFSET(fieldfold_array, stride, 72);
  OFFSET(fieldfold_array, lo, 104);
  OFFSET(fieldfold_array, is_box, 128);
  OFFSET(fieldfold_array, device, 132);
  OFFSET(fieldfold_array, length, 136);

  VALUE(sizeof(fieldfold_step), 64);
  OFFSET(fieldfold_step, size, 0);
  OFFSET(fieldfold_step, time, 8);
  OFFSET(fieldfold_step, dt, 16);
  OFFSET(fieldfold_step, number, 24);
  OFFSET(fieldfold_step, flags, 32);
  OFFSET(fieldfold_step, arrays, 40);
  OFFSET(fieldfold_step, array_count, 48);
  OFFSET(fieldfold_step, stream, 56);

  VALUE(sizeof(fieldfold_result), 176);
  OFFSET(fieldfold_result, size, 0);
  OFFSET(fieldfold_result, average, 8);
  OFFSET(fieldfold_result, field, 16);
  OFFSET(fieldfold_result, statistic, 24);
  OFFSET(fieldfold_result, bin, 32);
  OFFSET(fieldfold_result, bins, 36);
  OFFSET(fieldfold_result, dimensions, 40);
  OFFSET(fieldfold_result, components, 44);
  OFFSET(fieldfold_result, extent, 48);
  OFFSET(fieldfold_result, lo, 72);
  OFFSET(fieldfold_result, axis, 96);
  OFFSET(fieldfold_result, memory, 108);
  OFFSET(fieldfold_result, device, 112);
  OFFSET(fieldfold_result, cut_short, 116);
  OFFSET(fieldfold_result, begin, 120);
  OFFSET(fieldfold_result, end, 128);
  OFFSET(fieldfold_result, samples, 136);
  OFFSET(fieldfold_result, phase_time, 144);
  OFFSET(fieldfold_result, unit_fields, 152);
  OFFSET(fieldfold_result, unit_time, 168);

  VALUE(sizeof(fieldfold_diagnostic), 64);
  OFFSET(fieldfold_diagnostic, size, 0);
  OFFSET(fieldfold_diagnostic, name, 8);
  OFFSET(fieldfold_diagnostic, value, 16);
  OFFSET(fieldfold_diagnostic, integer, 24);
  OFFSET(fieldfold_diagnostic, is_integer, 32);
  OFFSET(fieldfold_diagnostic, total, 40);
  OFFSET(fieldfold_diagnostic, mean, 48);
  OFFSET(fieldfold_diagnostic, standard_error, 56);

  VALUE(sizeof(fieldfold_output), 32);
  OFFSET(fieldfold_output, size, 0);
  OFFSET(fieldfold_output, directory, 8);
  OFFSET(fieldfold_output, type, 16);
  OFFSET(fieldfold_output, is_raw, 20);
  OFFSET(fieldfold_output, compression, 24);

  VALUE(sizeof(fieldfold_api), 192);
  OFFSET(fieldfold_api, size, 0);
  OFFSET(fieldfold_api, version, 8);
  OFFSET(fieldfold_api, message, 16);
  OFFSET(fieldfold_api, schema, 24);
  OFFSET(fieldfold_api, create, 32);
  OFFSET(fieldfold_api, grid, 40);
  OFFSET(fieldfold_api, declare, 48);
  OFFSET(fieldfold_api, fields, 56);
  OFFSET(fieldfold_api, needs, 64);
  OFFSET(fieldfold_api, lend, 72);
  OFFSET(fieldfold_api, step, 80);
  OFFSET(fieldfold_api, steps_in_flight, 88);
  OFFSET(fieldfold_api, results, 96);
  OFFSET(fieldfold_api, describe, 104);
  OFFSET(fieldfold_api, read, 112);
  OFFSET(fieldfold_api, diagnostics, 120);
  OFFSET(fieldfold_api, selection, 128);
  OFFSET(fieldfold_api, converged, 136);
  OFFSET(fieldfold_api, explain, 144);
  OFFSET(fieldfold_api, output, 152);
  OFFSET(fieldfold_api, checkpoint, 160);
  OFFSET(fieldfold_api, close, 168);
  OFFSET(fieldfold_api, destroy, 176);
  OFFSET(fieldfold_api, checkpoint_for, 184);

  VALUE(sizeof(fieldfold_status), 4);
  VALUE(FIELDFOLD_OK, 0);
  VALUE(FIELDFOLD_ERROR_ARGUMENT, 1);
  VALUE(FIELDFOLD_ERROR_CONFIG, 2);
  VALUE(FIELDFOLD_ERROR_DATA, 3);
  VALUE(FIELDFOLD_ERROR_NO_RESULT, 4);
  VALUE(FIELDFOLD_ERROR_MEMORY, 5);
  VALUE(FIELDFOLD_ERROR_DEVICE, 6);
  VALUE(FIELDFOLD_ERROR_FILE, 7);
  VALUE(FIELDFOLD_ERROR_CHECKPOINT, 8);
  VALUE(FIELDFOLD_ERROR_RANK, 9);
  VALUE(FIELDFOLD_ERROR_INTERNAL, 10);
  VALUE(FIELDFOLD_ERROR_LIBRARY_NOT_FOUND, 11);
  VALUE(FIELDFOLD_ERROR_LIBRARY_FOREIGN, 12);
  VALUE(FIELDFOLD_ERROR_LIBRARY_TOO_OLD, 13);
  VALUE(FIELDFOLD_FLOAT64, 0);
  VALUE(FIELDFOLD_FLOAT32, 1);
  VALUE(FIELDFOLD_INT32, 2);
  VALUE(FIELDFOLD_INT64, 3);
  VALUE(FIELDFOLD_HOST, 0);
  VALUE(FIELDFOLD_CUDA, 1);
  VALUE(FIELDFOLD_HIP, 2);
  VALUE(FIELDFOLD_C_ORDER, 0);
  VALUE(FIELDFOLD_FORTRAN_ORDER, 1);
  VALUE(FIELDFOLD_STRIDED, 2);
  VALUE(FIELDFOLD_CELL, 0);
  VALUE(FIELDFOLD_NODE, 1);
  VALUE(FIELDFOLD_LOG_INFO, 0);
  VALUE(FIELDFOLD_LOG_WARNING, 1);
  VALUE(FIELDFOLD_COMPRESSION_NONE, 0);
  VALUE(FIELDFOLD_COMPRESSION_LZ4, 1);
  VALUE(FIELDFOLD_COMPRESSION_ZLIB, 2);
  VALUE(FIELDFOLD_LIVE, 0);
  VALUE(FIELDFOLD_SAVED, 1);
  VALUE(FIELDFOLD_SAVED_CONTINUED, 2);
  VALUE(FIELDFOLD_STEP_NO_DT, 1);
  VALUE(FIELDFOLD_STEP_NUMBERED, 2);
  VALUE(FIELDFOLD_STEP_MOVED, 4);
  return failures != 0;
}
