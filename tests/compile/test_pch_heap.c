/* The heap that keeps its pages: a library must see in it what mmap would have given. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "compile/pch_heap.h"
#include "support/e2e.h"

enum { READ_WRITE = PROT_READ | PROT_WRITE, IN_PLACE = MAP_PRIVATE | MAP_FIXED };

static void *(*map)(void *, size_t, int, int, int, off_t);
static char *heap;
static size_t heap_bytes, page;
static int file;

static int make_heap(size_t bytes) {
  heap_bytes = bytes;
  heap = map(NULL, bytes, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return 0;
}

/* A library that only calls mmap stands for NVRTC. The file holds a page of "a", and then "bc". */
static void prepare(void) {
  tt_write("map.c", "#include <sys/mman.h>\n"
                    "void *map(void *a, size_t n, int p, int f, int d, off_t o) { return mmap(a, n, p, f, d, o); }");
  page = (size_t)sysconf(_SC_PAGESIZE);
  ck_assert_exit(tt_sh("cc -shared -fPIC -fplt -Wl,-z,now,-z,relro map.c -o map.so && "
                       "(head -c %zu /dev/zero | tr '\\0' a && printf bc) >file",
                       page),
                 0);
  const tt_nvrtc nvrtc = {.library = dlopen("./map.so", RTLD_LAZY), .set_pch_heap = make_heap};
  *(void **)&map = dlsym(nvrtc.library, "map");
  file = open("file", O_RDWR);
  tt_pch_heap_prepare(&nvrtc);
  ck_assert_ptr_ne(heap, MAP_FAILED);
}

static bool is_resident(void *address) {
  unsigned char state = 0;
  return mincore(address, page, &state) == 0 && state & 1U;
}

START_TEST(a_file_replaces_what_the_heap_held_and_is_never_written) {
  prepare();
  memset(heap, 'x', 4 * page);
  ck_assert_ptr_eq(map(heap + page, 2 * page, READ_WRITE, IN_PLACE, file, 0), heap + page);
  ck_assert(heap[page - 1] == 'x' && heap[page] == 'a' && heap[3 * page - 1] == 0 && heap[3 * page] == 'x');
  ck_assert_str_eq(heap + 2 * page, "bc");
  heap[2 * page] = 'y';
  ck_assert_ptr_eq(map(heap, page, READ_WRITE, IN_PLACE, file, (off_t)page), heap);
  ck_assert_str_eq(heap, "bc");
}
END_TEST

START_TEST(a_fresh_heap_is_all_zeros_and_keeps_the_pages_that_held_a_file) {
  prepare();
  char *far = heap + heap_bytes / 2;
  ck_assert_ptr_eq(map(heap, page, READ_WRITE, IN_PLACE, file, 0), heap);
  heap[page] = *far = 'x';
  ck_assert_ptr_eq(map(heap, heap_bytes, READ_WRITE, IN_PLACE | MAP_ANONYMOUS, -1, 0), heap);
  ck_assert(is_resident(heap) && !is_resident(far));
  ck_assert(heap[0] == 0 && heap[page - 1] == 0 && heap[page] == 0 && *far == 0);
}
END_TEST

START_TEST(other_mappings_are_real_ones) {
  prepare();
  ck_assert_ptr_eq(map(heap, page, READ_WRITE, IN_PLACE, -1, 0), MAP_FAILED);
  munmap(heap + page, page);
  ck_assert_str_eq(map(heap + page, page, READ_WRITE, IN_PLACE, file, (off_t)page), "bc");
  char *shared = map(NULL, page, READ_WRITE, MAP_SHARED, file, 0);
  shared[0] = 'y';
  ck_assert_int_eq(tt_read("file")[0], 'y');
}
END_TEST

/* The checksums of the cubins of six variants, which have two sources with headers of very different sizes. */
static const char *compiled_with(uint32_t jobs) {
  const tt_ran ran = tt_sh("XDG_CACHE_HOME=$PWD/cache%u tiletune compile job.lua --quiet --jobs %u", jobs, jobs);
  ck_assert_contains(ran.out, "6 compiled, 0 cached, 0 failed");
  return tt_sh("cd cache%u/tiletune/cubins && for f in *; do at=$(grep -aboP '\\x7fELF' $f | cut -d: -f1); "
               "[ -z \"$at\" ] || tail -c +$((at + 1)) $f | cksum; done | sort",
               jobs)
      .out;
}

START_TEST(two_precompiled_headers_in_turn_give_the_cubins_of_none) {
  tt_write("a.cu", "#include <cooperative_groups.h>\n"
                   "__global__ void k(float *x) { x[cooperative_groups::this_thread_block().thread_rank()] = N; }");
  tt_write("b.cu", "#include <cuda_fp16.h>\n__global__ void k(float *x) { *x = __half2float(__int2half_rn(N)); }");
  tt_write("job.lua",
           "local tt = require 'tiletune'\n"
           "return tt.job { source = 'a.cu', params = { N = { 1, 2, 3 } }, buffers = { x = tt.inout('f32', 1) },\n"
           "run = function(gpu, c, p, b) for _, source in ipairs { 'a.cu', 'b.cu' } do\n"
           "  gpu:launch { 'k', source = source, grid = 1, block = 1, args = { b.x } } end end }");
  /* With a process for each variant, none uses a precompiled header. */
  const char *alone = compiled_with(6);
  ck_assert_str_eq(tt_sh("printf '%%s' '%s' | uniq | wc -l", alone).out, "6\n");
  ck_assert_str_eq(compiled_with(1), alone);
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, a_file_replaces_what_the_heap_held_and_is_never_written);
  tcase_add_test(tests, a_fresh_heap_is_all_zeros_and_keeps_the_pages_that_held_a_file);
  tcase_add_test(tests, other_mappings_are_real_ones);
  if (tt_have_real_nvrtc())
    tcase_add_test(tests, two_precompiled_headers_in_turn_give_the_cubins_of_none);
  else
    tt_skip(1, "NVRTC is not installed");
}
