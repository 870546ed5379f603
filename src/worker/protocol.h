/* What the supervisor and the GPU worker say to each other. The worker first sends a reply that lists the GPUs. Then
 * each request gets one reply, and replies with `beat` may come before it to show that the worker is alive. */
#ifndef TT_WORKER_PROTOCOL_H
#define TT_WORKER_PROTOCOL_H

#include "executor/occupancy.h"
#include "nvidia/device.h"
#include "nvidia/nvml.h"
#include "timer/method.h"

enum { TT_MAX_INTERLEAVED = 256 };
/* Half load keeps a GPU under its power cap, where its clock swings. */
enum { TT_USUAL_REST = 1 };

typedef enum {
  TT_REQUEST_OPEN,      /* makes the context */
  TT_REQUEST_SETUP,     /* makes a problem's buffers; the frame holds the service's cubins, at `offsets` */
  TT_REQUEST_REFERENCE, /* runs the reference, and keeps its outputs as the expected ones */
  TT_REQUEST_MEASURE,   /* checks a candidate, times it and checks it again; the reply's frame holds its samples */
  TT_REQUEST_ENTER,     /* checks a candidate, and keeps it for an interleaved run */
  TT_REQUEST_ROUNDS,   /* the frame holds candidates' indices as uint32_t, and the reply's a tt_round_sample for each */
  TT_REQUEST_LEAVE,    /* checks a candidate again, and lets it go */
  TT_REQUEST_CEILINGS, /* measures what the GPU can do at best; the frame may hold the cubin of arithmetic.cu */
  TT_REQUEST_BUNDLE,   /* checks and times an entry of a bundle, which the first such frame holds */
  TT_REQUEST_COUNT
} tt_request_kind;

typedef struct {
  tt_request_kind op;
  int64_t device; /* open */

  /* setup */
  json_t *buffers;
  tt_sampling *sampling;
  double timeout_s;
  bool has_reference;

  /* A candidate, whose cubins are in the frame at `offsets`. `algos` repeats a choice of cuBLASLt's algorithms. */
  char *name;
  json_t *plan, *offsets, *algos;
  tt_timing_method method;
  double bar_ms; /* measure: the best time so far */
  int64_t index; /* enter and leave; or a bundle's entry */
  json_t *sizes; /* bundle: an array */

  /* rounds */
  double rest;
  bool energy, report_state;
} tt_request;
extern const tt_schema tt_request_schema;

/* What the worker learns of a candidate, besides its samples. docs/formats.md describes each member. */
typedef struct {
  int64_t registers, spill_bytes, shared_bytes, driver_bytes;
  tt_occupancies kernels;
  tt_maybe verified;
  char *unverified_reason;
  double enqueue_ms, timing_ms, energy_j;
} tt_measurement;
extern const tt_schema tt_measurement_schema;

/* The best that the GPU was seen to do. `launch_ms` is what an empty kernel costs when launches follow each other. */
typedef struct {
  double read_gbps, copy_gbps, launch_ms, tflops;
} tt_ceilings;
extern const tt_schema tt_ceilings_schema;

typedef struct {
  bool beat;
  char *cublas; /* its version, once the worker has loaded it */
  tt_texts warnings;

  /* A failure. */
  int64_t code, driver_error;
  char *message;
  bool ruined; /* the worker takes no more requests */

  /* The first reply. `cuda_version` is the newest that the driver supports, such as 13000. */
  char *driver;
  int64_t cuda_version;
  TT_LIST(tt_device) devices;

  double floor_ms, tick_ms; /* the second is the step in which the samples at hand move */
  double time_ms;           /* of a bundle's entry */
  tt_ceilings ceilings;
  tt_measurement measurement;
  json_t *algos;
  bool pruned, power_capped;
  tt_gpu_state *state;
} tt_reply;
extern const tt_schema tt_reply_schema;

typedef struct {
  float time_ms, enqueue_ms, energy_j;
} tt_round_sample;

#endif
