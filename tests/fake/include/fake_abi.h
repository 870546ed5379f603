/* What the fake driver and the modules from the fake NVRTC agree on. C and C++, with no standard headers. */
#ifndef TT_FAKE_ABI_H
#define TT_FAKE_ABI_H

typedef struct uint3 {
  unsigned x, y, z;
} uint3;

/* The driver keeps each module's `__fake_gpu` current for the thread that is running. */
typedef struct {
  uint3 thread, block, block_dim, grid_dim;
  unsigned lane;
  /* Waits for the block; returns how many of its threads voted. */
  unsigned (*barrier)(int vote);
  /* Waits for the lanes in `*mask` and narrows it to those that came; returns each lane's value. */
  const unsigned long long *(*exchange)(unsigned *mask, unsigned long long value);
  /* Advances this thread's clock; returns the device's time in nanoseconds. */
  unsigned long long (*spend)(unsigned long long ns);
  void (*fail)(int error);
} __fake_machine;

/* A kernel, or a variable if `call` is null. A module's `__fake_entries` reports its name expressions in order, then
 * its extern "C" kernels. */
typedef struct {
  const void *address;
  void (*call)(const void *address, void *const *args);
  unsigned count;
  const unsigned *sizes, *alignments;
} __fake_entry;

typedef void (*__fake_report)(void *context, const __fake_entry *entry);

#endif
