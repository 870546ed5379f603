/* Running a kernel's threads on the CPU, one at a time.
 *
 * A fiber runs a block's threads one after another until one has to wait. It then stays with that thread, and another
 * fiber takes the rest, so a kernel that never waits costs one switch a block. Each thread has a clock of its own, as
 * if all ran at once. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "base/clock.h"
#include "device.h"

#define STACK_BYTES ((size_t)256 << 10U)
/* Other fibers run inside such a function, so its callers must assume nothing about it. */
#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE __attribute__((noinline, optnone))
#endif
/* Real time is kept this close behind the virtual. */
enum { PACE_NS = 1000000, HEARTBEAT_NS = 50000000 };

typedef enum { READY, AT_BARRIER, AT_EXCHANGE } wait_state;
typedef void *jump_buffer[5];

typedef struct fiber {
  jump_buffer saved;
  struct fiber *next_idle;
  wait_state state;
  uint32_t mask; /* the lanes waited for, then those that came */
  uint64_t value, spent;
} fiber;

/* One kernel runs at a time in a process; `lock` guards all of this. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  const fake_grid *grid;
  pthread_t host_thread;
  uint32_t threads, started, parked, thread, votes;
  uint3 next_index;
  uint64_t start_ns, spent, longest, paced, beat, waits;
  double start_s;
  fiber *running;
  fiber *owners[FAKE_MAX_THREADS]; /* of the threads that have waited and not yet ended */
  unsigned long long values[FAKE_MAX_THREADS];
} run;
static fiber *idle;
static jump_buffer scheduler, escape;
static struct sigaction previous[NSIG];

/* The compiler's own jumps make no system call, and no sanitizer intercepts them. */
OPAQUE static void jump(jump_buffer to) { __builtin_longjmp(to, 1); }

OPAQUE static void switch_to(jump_buffer from, jump_buffer to) {
  if (!__builtin_setjmp(from)) jump(to);
}

static void fail(int error) {
  fake_ruin(error);
  jump(escape);
}

static void on_fault(int number) {
  if (run.grid && pthread_equal(pthread_self(), run.host_thread))
    fail(number == SIGSEGV || number == SIGBUS ? FAKE_ILLEGAL_ADDRESS : FAKE_ILLEGAL_INSTRUCTION);
  /* The host's own fault: it happens again, for whoever had the signal before. */
  sigaction(number, &previous[number], NULL);
}

static void catch_faults(void) {
  const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
  const struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_NODEFER};
  for (size_t i = 0; i < TT_COUNT(faults); i++) sigaction(faults[i], &action, &previous[faults[i]]);
}

/* Sleeps until real time has caught up, logging now and then that the kernel still runs. */
static void pace(void) {
  run.paced = run.longest;
  for (double ahead = 1; ahead > 0;) {
    const double elapsed = tt_now() - run.start_s;
    if (elapsed * 1e9 > (double)(run.beat + HEARTBEAT_NS)) {
      run.beat = (uint64_t)(elapsed * 1e9);
      fake_call("running", "%s", run.grid->kernel->name);
    }
    ahead = (double)run.longest * 1e-9 - elapsed;
    if (ahead > 0) tt_sleep(TT_MIN(ahead, HEARTBEAT_NS * 1e-9));
  }
}

static unsigned long long spend(unsigned long long ns) {
  run.spent += ns;
  if (run.spent > run.longest) run.longest = run.spent;
  if (run.longest >= run.paced + PACE_NS) pace();
  return run.start_ns + run.spent;
}

static void wait_at(wait_state state, uint32_t mask, uint64_t value) {
  __fake_machine *machine = run.grid->machine;
  fiber *self = run.running;
  const uint32_t thread = run.thread;
  const uint3 index = machine->thread;
  self->state = state, self->mask = mask, self->value = value, self->spent = run.spent;
  run.parked += !run.owners[thread];
  run.owners[thread] = self;
  run.waits++;
  switch_to(self->saved, scheduler);
  run.thread = thread, run.spent = self->spent;
  machine->thread = index, machine->lane = thread % 32;
}

static unsigned barrier(int vote) {
  wait_at(AT_BARRIER, 0, vote != 0);
  return run.votes;
}

static const unsigned long long *exchange(unsigned *mask, unsigned long long value) {
  wait_at(AT_EXCHANGE, *mask, value);
  *mask = run.running->mask;
  return &run.values[run.thread & ~31U];
}

static void run_next_thread(void) {
  const fake_grid *grid = run.grid;
  run.thread = run.started++, run.spent = 0;
  grid->machine->thread = run.next_index, grid->machine->lane = run.thread % 32;
  if (++run.next_index.x == grid->block.x) {
    run.next_index.x = 0;
    if (++run.next_index.y == grid->block.y) run.next_index.y = 0, run.next_index.z++;
  }
  grid->kernel->entry.call(grid->kernel->entry.address, grid->args);
  run.parked -= run.owners[run.thread] != NULL;
  run.owners[run.thread] = NULL;
}

static void fiber_main(void) {
  fiber self = {0};
  for (;;) {
    self.next_idle = idle;
    idle = &self;
    switch_to(self.saved, scheduler);
    while (run.started < run.threads) run_next_thread();
  }
}

/* Starts a fiber, which puts itself on the idle list. */
OPAQUE static void add_fiber(void) {
  static ucontext_t context;
  char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED || mprotect(stack, 1, PROT_NONE) != 0 || getcontext(&context) != 0) abort();
  context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
  makecontext(&context, fiber_main, 0);
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

static void resume(fiber *it) {
  run.running = it;
  switch_to(scheduler, it->saved);
}

/* Lets the lanes that `thread` waits for go on, if each has come or ended. */
static bool release_exchange(uint32_t thread) {
  const uint32_t first = thread & ~31U, mask = run.owners[thread]->mask | 1U << thread % 32;
  uint32_t came = 0;
  for (uint32_t lane = 0; lane < 32; lane++) {
    const fiber *other = run.owners[first + lane];
    if (!other || !(mask >> lane & 1U)) continue;
    if (other->state != AT_EXCHANGE) return false;
    came |= 1U << lane;
  }
  for (uint32_t lane = 0; lane < 32; lane++) {
    if (!(came >> lane & 1U)) continue;
    fiber *other = run.owners[first + lane];
    run.values[first + lane] = other->value;
    other->state = READY, other->mask = came;
  }
  return true;
}

/* Every thread has ended or is waiting. Threads that wait for each other in vain hang, as on a card. */
static void release(void) {
  bool released = false, all_at_barrier = true;
  for (uint32_t thread = 0; thread < run.threads; thread++) {
    if (!run.owners[thread] || run.owners[thread]->state != AT_EXCHANGE) continue;
    all_at_barrier = false;
    released |= release_exchange(thread);
  }
  if (released) return;
  if (!all_at_barrier) fake_hang();
  run.votes = 0;
  for (uint32_t thread = 0; thread < run.threads; thread++) {
    if (!run.owners[thread]) continue;
    run.votes += (uint32_t)run.owners[thread]->value;
    run.owners[thread]->state = READY;
  }
}

static void run_block(uint3 index) {
  run.grid->machine->block = index;
  run.started = 0, run.next_index = (uint3){0, 0, 0};
  while (run.started < run.threads) {
    if (!idle) add_fiber();
    fiber *taken = idle;
    idle = taken->next_idle;
    resume(taken);
  }
  while (run.parked) {
    release();
    for (uint32_t thread = 0; thread < run.threads; thread++)
      if (run.owners[thread] && run.owners[thread]->state == READY) resume(run.owners[thread]);
  }
}

OPAQUE static void run_blocks(uint3 blocks) {
  if (__builtin_setjmp(escape)) return;
  for (uint32_t z = 0; z < blocks.z; z++)
    for (uint32_t y = 0; y < blocks.y; y++)
      for (uint32_t x = 0; x < blocks.x; x++) run_block((uint3){x, y, z});
}

uint64_t fake_run_grid(const fake_grid *grid) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, catch_faults);
  pthread_mutex_lock(&lock);
  *grid->machine = (__fake_machine){.block_dim = grid->block,
                                    .grid_dim = grid->grid,
                                    .barrier = barrier,
                                    .exchange = exchange,
                                    .spend = spend,
                                    .fail = fail};
  run.grid = grid, run.host_thread = pthread_self();
  run.threads = grid->block.x * grid->block.y * grid->block.z;
  run.start_ns = fake_clock(), run.start_s = tt_now();
  run.longest = run.paced = run.beat = run.waits = 0;
  if (!fake_ruined()) run_blocks(grid->grid);
  if (run.longest >= PACE_NS / 5) pace();
  run.grid = NULL;
  const uint64_t threads = (uint64_t)run.threads * grid->grid.x * grid->grid.y * grid->grid.z;
  const uint64_t ns = threads * FAKE_THREAD_NS + run.waits * FAKE_WAIT_NS + run.longest;
  pthread_mutex_unlock(&lock);
  return ns;
}
