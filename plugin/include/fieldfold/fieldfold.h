/* fieldfold's binary interface. Every adapter is written on top of this header; loader.h finds the library.
 *
 * Rules that hold for all of it, in every release:
 *  - A struct begins with its own size and only ever grows at its end. Zero it, set `size`, then set what you need:
 *    zero is every member's default. Lists of structs are lists of pointers, so that their elements can grow.
 *  - A call that fails returns a status other than FIELDFOLD_OK, and `message` says why. No call throws, exits,
 *    prints to stdout or trips a floating-point trap.
 *  - Text is UTF-8. What you pass in is copied. What you get back is valid until the next call on that averager.
 *  - Averagers are independent. Each is used by one thread at a time.
 */
#ifndef FIELDFOLD_FIELDFOLD_H
#define FIELDFOLD_FIELDFOLD_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fieldfold_averager fieldfold_averager;

typedef int32_t fieldfold_status;
enum {
  FIELDFOLD_OK = 0,
  FIELDFOLD_ERROR_ARGUMENT = 1,   /* The call was refused, and changed nothing. */
  FIELDFOLD_ERROR_CONFIG = 2,     /* The YAML is wrong, or does not fit the grid and its fields. */
  FIELDFOLD_ERROR_DATA = 3,       /* This step or an earlier one held a bad value. The step has been accepted. */
  FIELDFOLD_ERROR_NO_RESULT = 4,  /* There are no samples yet. */
  FIELDFOLD_ERROR_MEMORY = 5,     /* An allocation failed, or would pass `memory.limit`. */
  FIELDFOLD_ERROR_DEVICE = 6,     /* The GPU's runtime reported an error. */
  FIELDFOLD_ERROR_FILE = 7,       /* A file could not be written yet. The state and the last good files stay. */
  FIELDFOLD_ERROR_CHECKPOINT = 8, /* No checkpoint fits the solver's state, or it is damaged or too new. */
  FIELDFOLD_ERROR_RANK = 9,       /* Some rank failed. From now on the averager only closes. */
  FIELDFOLD_ERROR_INTERNAL = 10,
  FIELDFOLD_ERROR_LIBRARY_NOT_FOUND = 11, /* These three come from the loader. */
  FIELDFOLD_ERROR_LIBRARY_FOREIGN = 12,
  FIELDFOLD_ERROR_LIBRARY_TOO_OLD = 13
};

enum { FIELDFOLD_FLOAT64 = 0, FIELDFOLD_FLOAT32 = 1, FIELDFOLD_INT32 = 2, FIELDFOLD_INT64 = 3 };
enum { FIELDFOLD_HOST = 0, FIELDFOLD_CUDA = 1, FIELDFOLD_HIP = 2 /* Reserved: refused so far. */ };
enum { FIELDFOLD_C_ORDER = 0, FIELDFOLD_FORTRAN_ORDER = 1, FIELDFOLD_STRIDED = 2 };
enum { FIELDFOLD_CELL = 0, FIELDFOLD_NODE = 1 };
enum { FIELDFOLD_LOG_INFO = 0, FIELDFOLD_LOG_WARNING = 1 };
/* Where the steps come from: a running solver, or what one has saved. An average of saved steps starts afresh unless it
 * is to be continued, and never takes up or replaces a live run's checkpoints. */
enum { FIELDFOLD_LIVE = 0, FIELDFOLD_SAVED = 1, FIELDFOLD_SAVED_CONTINUED = 2 };
enum { FIELDFOLD_COMPRESSION_NONE = 0, FIELDFOLD_COMPRESSION_LZ4 = 1, FIELDFOLD_COMPRESSION_ZLIB = 2 };

/* The processes that share a grid. mpi.h makes this from an MPI communicator.
 * Both callbacks block, keep the order of the messages between two ranks, and return 0 on success. They run only on
 * the thread that called the averager. A receive asks for exactly the bytes of the matching send, at most 2^30. */
typedef struct fieldfold_ranks {
  size_t size;
  int32_t rank;
  int32_t count;
  int32_t (*send)(void* context, int32_t to, const void* data, size_t bytes);
  int32_t (*receive)(void* context, int32_t from, void* data, size_t bytes);
  void* context; /* The context must outlive the averager. */
} fieldfold_ranks;

typedef struct fieldfold_options {
  size_t size;
  const char* config_path; /* The YAML file or, with `config_text`, only the name that errors quote. */
  const char* config_text;
  const char* base_directory;   /* What a relative `output.directory` starts from. Default: the current one. */
  const fieldfold_ranks* ranks; /* Default: one process. */
  /* The log is called only on the thread that called the averager. Default: stderr. */
  void (*log)(void* context, int32_t level, const char* text);
  /* A solver that writes results on its own mesh sets this. Then fieldfold writes no averages itself, and calls this
   * from `step` and `close`, on every rank, whenever it would have. In it you may call `results`, `describe` and
   * `read`. */
  void (*on_result)(void* context, const char* average);
  void* context;
  int32_t dry_run; /* If this is set, no file is touched, whatever the YAML says. */
  int32_t steps;   /* FIELDFOLD_LIVE, FIELDFOLD_SAVED or FIELDFOLD_SAVED_CONTINUED. */
} fieldfold_options;

/* The whole grid, the same on every rank: uniform, stretched (`edges`) or a flat list of cells (`is_list`). */
typedef struct fieldfold_grid {
  size_t size;
  int32_t dimensions; /* The number of axes, from 1 to 3. */
  int32_t periodic[3];
  int64_t cells[3];
  double origin[3];       /* Its entries beyond `dimensions` say where files place the grid along the other letters. */
  double spacing[3];      /* Zero means 1. */
  const double* edges[3]; /* cells + 1 rising coordinates, in place of that axis' origin and spacing. */
  const char* axes;       /* The axes' letters, such as "xz". Default: x, y, z. */
  const double* volumes;  /* The volumes of this rank's cells[0] cells of a list. Default: all 1. */
  const int64_t* ids;     /* The cells' global numbers, which let a list restart on another decomposition. */
  int32_t is_list;        /* Whether the grid is a flat list, which `volumes` and `ids` imply. */
  int32_t is_moving;      /* The coordinates or volumes may differ from those of the checkpoint. */
  const double* centres;  /* Optional x, y and z of each cell of a list, by which a restart notices another order. */
} fieldfold_grid;

typedef struct fieldfold_field {
  size_t size;
  const char* name;
  int32_t components;   /* Zero means 1. With more components, the arrays have a last axis of that length. */
  int32_t is_particle;  /* Whether the field is a list whose length may change every step. */
  int32_t centering[3]; /* FIELDFOLD_CELL or FIELDFOLD_NODE. A node axis has cells + 1 values. */
  int32_t ghosts[3];    /* The layers on each side, which the arrays include and fieldfold never reads. */
} fieldfold_field;

/* A view of somebody's memory. The axes are x, y, z as far as the grid has them, then the components. */
typedef struct fieldfold_array {
  size_t size;
  const char* name; /* The name of the field. */
  void* data;       /* The element (0, 0, ...), ghost or not. `step` never writes through it. */
  int32_t type;
  int32_t memory;
  int32_t dimensions; /* How many of `extent` and `stride` count, from 0 to 4. */
  int32_t order;
  int64_t extent[4];
  int64_t stride[4]; /* The strides in bytes, of any sign. They are read only if `order` is FIELDFOLD_STRIDED. */
  int64_t lo[3];     /* The global index of a box's first value that is not a ghost. */
  int32_t is_box;    /* Whether the array is only a part of the grid, which a `lo` other than zero implies. */
  int32_t device;    /* `lend` sets the device. Elsewhere fieldfold learns it from `data`. */
  /* A particle field's counter, in the same memory as `data` and read in stream order. The list then has that many
   * entries; any beyond extent[0] are reported as dropped. */
  const uint64_t* length;
} fieldfold_array;

enum {
  FIELDFOLD_STEP_NO_DT = 1,    /* The interval runs from the previous call. */
  FIELDFOLD_STEP_NUMBERED = 2, /* `number` counts although it is zero. */
  FIELDFOLD_STEP_MOVED = 4     /* Boxes have changed or moved since the last step. Set it on every rank. */
};

/* A sample that stands for the interval (time - dt, time]. With dt = 0 it only sets the clock. */
typedef struct fieldfold_step {
  size_t size;
  double time;
  double dt;
  /* The solver's step number, for files and messages, and to tell steps apart where a coarse `time` cannot. */
  int64_t number;
  uint64_t flags;
  /* Several arrays of one name are that field's boxes, in the same order each step. */
  const fieldfold_array* const* arrays;
  size_t array_count;
  void* stream; /* The stream of device arrays. Work queued there afterwards may overwrite them. */
} fieldfold_step;

/* One statistic of one field of one average. You set the names and `bin`; `describe` fills in the rest. */
typedef struct fieldfold_result {
  size_t size;
  const char* average;
  const char* field;
  const char* statistic;
  int32_t bin;
  int32_t bins;       /* The number of phase bins, or 0 without `phase`. */
  int32_t dimensions; /* The number of axes that `region` and `collapse` leave. */
  int32_t components; /* With more than 1 component, the array has a last axis of that length. */
  int64_t extent[3];
  int64_t lo[3];   /* The grid index of the first value along each of those axes. */
  int32_t axis[3]; /* Which of the grid's axes they are. */
  int32_t memory;  /* Where the result is kept. It can be read there, or into host memory. */
  int32_t device;
  int32_t cut_short; /* `close` ended the window early. */
  double begin;      /* The interval that the result covers. */
  double end;
  int64_t samples;
  double phase_time; /* The weighted mean of the times of a bin's samples within the period, in that period's unit. */
  /* The unit is the product of the units of these fields, either of which may be NULL, and this power of time. */
  const char* unit_fields[2];
  int32_t unit_time;
  int32_t reserved;
} fieldfold_result;

/* One column of diagnostics.csv. */
typedef struct fieldfold_diagnostic {
  size_t size;
  const char* name;
  double value; /* The value at the latest step. */
  int64_t integer;
  int32_t is_integer; /* Whether `integer` is the exact value. */
  int32_t reserved;
  double total; /* The total over the steps so far. */
  double mean;  /* The mean over time. */
  double standard_error;
} fieldfold_diagnostic;

/* What the YAML says under `output`, for a solver that writes results itself. */
typedef struct fieldfold_output {
  size_t size;
  const char* directory; /* The absolute path, or NULL with `output: false`. */
  int32_t type;
  int32_t is_raw;
  int32_t compression;
  int32_t reserved;
} fieldfold_output;

/* With several ranks, all of them call `create`, `step`, `checkpoint` and `close` together. So they do the first of
 * `describe`, `read`, `diagnostics` and `selection` after a step, and the first for each collapsed average and each
 * selection. Everything else is local. */
typedef struct fieldfold_api {
  size_t size;
  const char* (*version)(void);
  /* Why this thread's last failed call failed. */
  const char* (*message)(void);
  /* The JSON Schema of the YAML. */
  const char* (*schema)(void);

  fieldfold_status (*create)(const fieldfold_options* options, fieldfold_averager** averager);
  /* Both are optional, and come before the first step. By default the first array's shape gives the cells. */
  fieldfold_status (*grid)(fieldfold_averager* averager, const fieldfold_grid* grid);
  fieldfold_status (*declare)(fieldfold_averager* averager, const fieldfold_field* field);

  /* The fields that the YAML names. `step` ignores all others. */
  fieldfold_status (*fields)(fieldfold_averager* averager, const char* const** names, size_t* count);
  /* Whether a step with this clock would read the field. If not, it may be left out. */
  fieldfold_status (*needs)(fieldfold_averager* averager, const fieldfold_step* step, const char* field,
                            int32_t* needed);
  /* Lends memory for the next step's field, which `step` then need not copy. You set the name, type, memory,
   * dimensions, extents and C or Fortran order; fieldfold sets `data`, `device` and the strides. Write it on `stream`
   * until you pass it to `step`, which you do once, and read it until the step after that. */
  fieldfold_status (*lend)(fieldfold_averager* averager, fieldfold_array* array, void* stream);
  fieldfold_status (*step)(fieldfold_averager* averager, const fieldfold_step* step);
  /* Counts the latest calls to `step` whose arrays the device may still read. It never waits. */
  fieldfold_status (*steps_in_flight)(fieldfold_averager* averager, int64_t* count);

  /* Every result that the YAML asks for. Only the names, `bins` and the unit are set. */
  fieldfold_status (*results)(fieldfold_averager* averager, const fieldfold_result* const** results, size_t* count);
  fieldfold_status (*describe)(fieldfold_averager* averager, fieldfold_result* result);
  /* Fills a float64 or float32 array without ghosts with all of the result, or a box of it, whose `lo` counts in grid
   * indices along the result's axes. What this rank does not hold is NaN. A device array is filled on `stream`. */
  fieldfold_status (*read)(fieldfold_averager* averager, const fieldfold_result* result, const fieldfold_array* into,
                           void* stream);
  fieldfold_status (*diagnostics)(fieldfold_averager* averager, const fieldfold_diagnostic* const** diagnostics,
                                  size_t* count);
  /* The latest step's records: "index", then the kept fields, as strided float64 or int64 arrays in host memory. */
  fieldfold_status (*selection)(fieldfold_averager* averager, const char* name, const fieldfold_array* const** columns,
                                size_t* count);
  /* Whether every `converged` bound is met. It gives the same answer on every rank, and never waits. */
  fieldfold_status (*converged)(fieldfold_averager* averager, int32_t* converged);

  /* Says in words what will be computed and, once there is a grid, the memory that fields of this type will take. */
  fieldfold_status (*explain)(fieldfold_averager* averager, int32_t type, const char** text);
  fieldfold_status (*output)(fieldfold_averager* averager, fieldfold_output* output);

  /* Returns once the checkpoint is on disk. Call it just before the solver saves its own state. */
  fieldfold_status (*checkpoint)(fieldfold_averager* averager);
  /* Writes a checkpoint and the last results. No step may follow, but results stay readable. If files could not be
   * written, calling it again tries them again. */
  fieldfold_status (*close)(fieldfold_averager* averager);
  /* Frees everything, lent memory included. It writes no results: call `close` first. */
  void (*destroy)(fieldfold_averager* averager);

  /* Writes a checkpoint that outlasts `checkpoint.keep` for as long as one of these paths exists. They are where
   * the solver saves its own state of this step. Only the first rank's are read. The rest is as in `checkpoint`. */
  fieldfold_status (*checkpoint_for)(fieldfold_averager* averager, const char* const* paths, size_t count);
} fieldfold_api;

/* The library's only exported symbol. The table's `size` tells which functions it has. */
const fieldfold_api* fieldfold_get_api(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
