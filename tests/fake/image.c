/* Loading a fake cubin, and reading each kernel's name and resources from its symbol table. */
#include "image.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"

typedef struct {
  const Elf64_Shdr *sections;
  const Elf64_Sym *first, *end;
  const char *names;
} symbol_table;

static symbol_table symbols_of(const fake_image *image) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image->bytes;
  symbol_table table = {.sections = (const Elf64_Shdr *)(image->bytes + header->e_shoff)};
  for (const Elf64_Shdr *section = table.sections; section < table.sections + header->e_shnum; section++) {
    if (section->sh_type != SHT_SYMTAB) continue;
    table.first = (const Elf64_Sym *)(image->bytes + section->sh_offset);
    table.end = table.first + section->sh_size / sizeof(Elf64_Sym);
    table.names = (const char *)image->bytes + table.sections[section->sh_link].sh_offset;
  }
  return table;
}

/* A kernel's shared arrays, bounds and registers are its zeroed static locals, named "_ZZ<kernel>E<variable>". */
static void read_resources(const symbol_table *table, fake_symbol *kernel) {
  char *prefix = tt_starts_with(kernel->name, "_Z") ? tt_format("_ZZ%sE", kernel->name + 2)
                                                    : tt_format("_ZZ%zu%sE", strlen(kernel->name), kernel->name);
  for (const Elf64_Sym *it = table->first; it < table->end; it++) {
    const char *name = table->names + it->st_name;
    if (!tt_starts_with(name, prefix) || table->sections[it->st_shndx].sh_type != SHT_NOBITS) continue;
    if (strstr(name, "__fake_register_count"))
      kernel->registers = (uint32_t)it->st_size;
    else if (strstr(name, "__fake_bounds"))
      kernel->max_threads = TT_MIN((uint32_t)it->st_size, (uint32_t)FAKE_MAX_THREADS);
    else
      kernel->shared_bytes += (uint32_t)it->st_size;
  }
  free(prefix);
}

static void add_symbol(void *context, const __fake_entry *entry) {
  fake_image *image = context;
  const symbol_table table = symbols_of(image);
  fake_symbol symbol = {.entry = *entry, .name = "", .registers = 32, .max_threads = FAKE_MAX_THREADS};
  for (const Elf64_Sym *it = table.first; it < table.end; it++)
    if (it->st_size && image->base + it->st_value == entry->address) symbol.name = table.names + it->st_name;
  if (entry->call) read_resources(&table, &symbol);
  image->symbols = tt_grow(image->symbols, &image->capacity, image->count + 1, sizeof symbol);
  image->symbols[image->count++] = symbol;
}

/* The file stays open, so that no two loaded images have one path. */
static bool open_library(fake_image *image) {
  image->file = memfd_create("fake-cubin", MFD_CLOEXEC);
  if (write(image->file, image->bytes, image->size) != (ssize_t)image->size) return false;
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", image->file);
  image->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!image->library) fprintf(stderr, "fake GPU: %s\n", dlerror());
  return image->library;
}

fake_image *fake_image_load(const void *bytes) {
  if (strncmp(bytes, ELFMAG, SELFMAG) != 0) return NULL;
  Elf64_Ehdr header;
  memcpy(&header, bytes, sizeof header);
  if (header.e_type != ET_DYN) return NULL;
  fake_image *image = tt_alloc(1, sizeof *image);
  image->size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
  image->bytes = tt_memdup(bytes, image->size);
  const struct link_map *map = NULL;
  if (!open_library(image) || dlinfo(image->library, RTLD_DI_LINKMAP, &map) != 0) {
    fake_image_free(image);
    return NULL;
  }
  image->base = (char *)map->l_addr;
  image->machine = dlsym(image->library, "__fake_gpu");
  void (*entries)(__fake_report, void *) = dlsym(image->library, "__fake_entries");
  entries(add_symbol, image);
  return image;
}

void fake_image_free(fake_image *image) {
  if (!image) return;
  if (image->library) dlclose(image->library);
  close(image->file);
  free(image->symbols);
  free(image->bytes);
  free(image);
}

void *fake_image_variable(const fake_image *image, const char *name, size_t *size) {
  const symbol_table table = symbols_of(image);
  for (const Elf64_Sym *it = table.first; it < table.end; it++) {
    if (ELF64_ST_TYPE(it->st_info) != STT_OBJECT || strcmp(table.names + it->st_name, name) != 0) continue;
    *size = it->st_size;
    return image->base + it->st_value;
  }
  return NULL;
}
