/* For each compile, NVRTC maps its heap afresh, maps the precompiled header into it as private pages, and then writes
 * to about half of those. With CUB that is 30,000 page faults, and a third of the compile's time. So its calls of mmap
 * are answered here: the heap keeps its pages, and the file is read into them. NVRTC sees the same bytes either way. */
#include "compile/pch_heap.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HEAP_BYTES = 1 << 30, READ_WRITE = PROT_READ | PROT_WRITE, IN_PLACE = MAP_PRIVATE | MAP_FIXED };

typedef void *mapper(void *address, size_t size, int protection, int flags, int file, off_t offset);

static uint8_t *heap;
static size_t filled; /* how far into the heap this compile has read files */

static size_t page_bytes(void) { return (size_t)sysconf(_SC_PAGESIZE); }

static bool read_into_heap(size_t start, size_t size, int file, off_t offset) {
  const ssize_t count = pread(file, heap + start, size, offset);
  if (count < 0) return false;
  memset(heap + start + count, 0, size - (size_t)count);
  filled = TT_MAX(filled, start + size);
  return true;
}

/* The pages that the last compile did not need are given back. */
static bool clear_heap(void) {
  if (mmap(heap + filled, HEAP_BYTES - filled, READ_WRITE, IN_PLACE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) return false;
  madvise(heap, HEAP_BYTES, MADV_HUGEPAGE);
  memset(heap, 0, filled);
  filled = 0;
  return true;
}

/* Whether these are whole pages of the heap, and can be written. */
static bool is_in_heap(void *address, size_t size) {
  const uintptr_t start = (uintptr_t)address - (uintptr_t)heap;
  return heap && start < HEAP_BYTES && size <= HEAP_BYTES - start && size % page_bytes() == 0 &&
         mprotect(address, size, READ_WRITE) == 0;
}

static void *map_for_nvrtc(void *address, size_t size, int protection, int flags, int file, off_t offset) {
  if (protection == READ_WRITE && (flags & ~MAP_ANONYMOUS) == IN_PLACE && is_in_heap(address, size)) {
    const bool done = flags & MAP_ANONYMOUS ? size == HEAP_BYTES && clear_heap()
                                            : read_into_heap((size_t)((uint8_t *)address - heap), size, file, offset);
    if (done) return address;
  }
  void *pages = mmap(address, size, protection, flags, file, offset);
  if (!heap && pages != MAP_FAILED && size == HEAP_BYTES && flags == (MAP_PRIVATE | MAP_ANONYMOUS)) {
    heap = pages;
    madvise(heap, HEAP_BYTES, MADV_HUGEPAGE);
  }
  return pages;
}

static uintptr_t dynamic_entry(const struct link_map *library, int64_t tag) {
  for (const Elf64_Dyn *entry = library->l_ld; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag) return entry->d_un.d_ptr;
  return 0;
}

/* The entry of a library's global offset table through which it calls mmap, or NULL. */
static mapper **mmap_slot(const struct link_map *library) {
  const Elf64_Rela *calls = (const Elf64_Rela *)dynamic_entry(library, DT_JMPREL);
  const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic_entry(library, DT_SYMTAB);
  const char *names = (const char *)dynamic_entry(library, DT_STRTAB);
  const size_t count = calls && symbols && names ? dynamic_entry(library, DT_PLTRELSZ) / sizeof *calls : 0;
  for (size_t i = 0; i < count; i++)
    if (strcmp(names + symbols[ELF64_R_SYM(calls[i].r_info)].st_name, "mmap") == 0)
      return (mapper **)(library->l_addr + calls[i].r_offset);
  return NULL;
}

/* Only NVRTC's own table is changed, so every other caller of mmap is left alone. */
void tt_pch_heap_prepare(const tt_nvrtc *nvrtc) {
  struct link_map *library = NULL;
  mapper **slot = dlinfo(nvrtc->library, RTLD_DI_LINKMAP, &library) == 0 ? mmap_slot(library) : NULL;
  if (slot && mprotect((void *)((uintptr_t)slot & ~(page_bytes() - 1)), page_bytes(), READ_WRITE) == 0)
    *slot = map_for_nvrtc;
  nvrtc->set_pch_heap(HEAP_BYTES);
}
