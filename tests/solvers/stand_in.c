/* Libraries that are not the plugin. With no TABLE_SIZE it is foreign; otherwise its calls succeed and do nothing. */
#include <fieldfold/fieldfold.h>

#ifdef TABLE_SIZE
static fieldfold_status create(const fieldfold_options* options, fieldfold_averager** averager) {
  *averager = NULL;
  return options ? FIELDFOLD_OK : FIELDFOLD_ERROR_ARGUMENT;
}

static fieldfold_status step(fieldfold_averager* averager, const fieldfold_step* sample) {
  (void)averager;
  return sample->array_count == 2 ? FIELDFOLD_OK : FIELDFOLD_ERROR_ARGUMENT;
}

static fieldfold_status finish(fieldfold_averager* averager) {
  (void)averager;
  return FIELDFOLD_OK;
}

const fieldfold_api* fieldfold_get_api(void) {
  static const fieldfold_api api = {.size = TABLE_SIZE, .create = create, .step = step, .close = finish};
  return &api;
}
#else
int something_else(void) { return 0; }
#endif
