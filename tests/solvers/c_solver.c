/* A C program that links only the C library: it loads, uses and unloads the plugin, twice. With TRAPS, any invalid
 * operation, division by zero or overflow in the plugin or its threads kills it. */
#ifdef TRAPS
#include <fenv.h>
#define TRAPPED (FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW)
#endif
#include <math.h>

#include <fieldfold/loader.h>

#define REQUIRE(condition) require(condition, #condition)

static fieldfold_library library;

static void require(int holds, const char* condition) {
  if (holds) return;
  fprintf(stderr, "failed: %s\n%s\n", condition, library.api ? library.api->message() : library.message);
  exit(1);
}

static double u[200][200];
static double mean[200][200];

static void use(const fieldfold_api* api) {
  /* A cell that is constant, and one that is always missing, make 0/0 of skewness and mean. */
  const fieldfold_options options = {
      .size = sizeof options,
      .config_text =
          "output: {directory: out, every: {steps: 10}, precision: float32}\n"
          "checkpoint: {resume: false}\n"
          "fields: {u: {missing: .nan}}\n"
          "averages: {a: {fields: [u], statistics: [mean, std, min, max, skewness, stderr]}}\n"
          "diagnostics: {u: [min, max, mean, rms]}\n"};
  fieldfold_averager* averager = NULL;
  remove("out/a.pvd");
  REQUIRE(api->create(&options, &averager) == FIELDFOLD_OK);

  fieldfold_array array = {.size = sizeof array, .name = "u", .data = u, .dimensions = 2, .extent = {200, 200}};
  const fieldfold_array* arrays[] = {&array};
  fieldfold_step step = {.size = sizeof step, .dt = 1, .arrays = arrays, .array_count = 1};
  for (int n = 1; n <= 21; ++n) {
    for (int i = 0; i < 200; ++i) {
      for (int j = 0; j < 200; ++j) u[i][j] = i * n + j;
    }
    u[199][199] = NAN;
    u[100][100] = 1e300; /* Its square overflows, and so does its float32. */
    step.time = n;
    REQUIRE(api->step(averager, &step) == FIELDFOLD_OK);
  }
  step.time = NAN;
  REQUIRE(api->step(averager, &step) == FIELDFOLD_ERROR_ARGUMENT);
  REQUIRE(api->close(averager) == FIELDFOLD_OK);

  fieldfold_result result = {.size = sizeof result, .average = "a", .field = "u", .statistic = "mean"};
  array.data = mean;
  REQUIRE(api->describe(averager, &result) == FIELDFOLD_OK);
  REQUIRE(api->read(averager, &result, &array, NULL) == FIELDFOLD_OK);
  REQUIRE(result.samples == 21 && mean[0][7] == 7 && isnan(mean[199][199]));
  REQUIRE(mean[3][5] > 38 - 1e-12 && mean[3][5] < 38 + 1e-12);
  api->destroy(averager);

  FILE* series = fopen("out/a.pvd", "r");
  REQUIRE(series != NULL);
  fclose(series);
}

int main(void) {
#ifdef TRAPS
  if (feenableexcept(TRAPPED) == -1) return 77; /* Many Arm CPUs cannot trap. */
#endif
  for (int round = 0; round < 2; ++round) {
    REQUIRE(fieldfold_load(&library, NULL) == FIELDFOLD_OK);
    REQUIRE(dlsym(RTLD_DEFAULT, "fieldfold_get_api") == NULL);
    use(library.api);
    fieldfold_unload(&library);
  }
#ifdef TRAPS
  REQUIRE(fegetexcept() == TRAPPED);
#endif
  return 0;
}
