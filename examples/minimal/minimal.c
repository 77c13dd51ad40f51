/* The shortest solver: cc minimal.c -I<prefix>/include -ldl */
#include <fieldfold/loader.h>

int main(void) {
  fieldfold_library library;
  if (fieldfold_load(&library, NULL)) {
    fprintf(stderr, "%s\n", library.message);
    return 1;
  }
  const fieldfold_api* api = library.api;

  double u[32][16];
  const fieldfold_options options = {.size = sizeof options, .config_text = "averages: {u: {fields: [u]}}"};
  const fieldfold_array array = {.size = sizeof array, .name = "u", .data = u, .dimensions = 2, .extent = {32, 16}};
  const fieldfold_array* arrays[] = {&array};

  fieldfold_averager* averager = NULL;
  fieldfold_status status = api->create(&options, &averager);
  for (int n = 1; n <= 100 && !status; ++n) {
    for (int i = 0; i < 32; ++i) {
      for (int j = 0; j < 16; ++j) u[i][j] = i * j + n;
    }
    const fieldfold_step step = {.size = sizeof step, .time = 0.1 * n, .dt = 0.1, .arrays = arrays, .array_count = 1};
    status = api->step(averager, &step);
  }
  if (!status) status = api->close(averager);

  if (status) {
    fprintf(stderr, "%s\n", api->message());
  } else {
    puts("Open fieldfold-out/u.pvd in ParaView.");
  }
  if (averager) api->destroy(averager);
  fieldfold_unload(&library);
  return status;
}
