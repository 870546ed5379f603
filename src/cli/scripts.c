/* Finding a script. */
#include "cli/scripts.h"

#include <dirent.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

/* Where the program is installed, or else the checkout that it was built in. NULL if neither has scripts. */
static char *bundled_dir(void) {
  static const char *const places[] = {"../share/tiletune/scripts", "../scripts"};
  char *self = tt_path_self(), *dir = tt_path_dir(self), *found = NULL;
  for (size_t i = 0; i < TT_COUNT(places) && !found; i++) {
    char *path = tt_path_join(dir, places[i]);
    found = realpath(path, NULL);
    free(path);
  }
  free(dir);
  free(self);
  return found;
}

static int is_script(const struct dirent *entry) { return tt_ends_with(entry->d_name, ".lua"); }

static void explain(const char *name, const char *dir, tt_error *err) {
  struct dirent **entries = NULL;
  const int count = dir ? scandir(dir, &entries, is_script, alphasort) : 0;
  tt_buf list = {0};
  for (int i = 0; i < count; i++) {
    tt_buf_printf(&list, "%s%.*s", i ? ", " : "; the bundled scripts are ",
                  (int)(strlen(entries[i]->d_name) - strlen(".lua")), entries[i]->d_name);
    free(entries[i]);
  }
  free(entries);
  tt_error_set(err, TT_BAD_INPUT, "%s: No such file%s", name, tt_buf_text(&list));
  tt_buf_free(&list);
}

/* The bare name comes last, since a file called "gemm" is more likely someone's program than a job. */
char *tt_find_script(const char *name, tt_error *err) {
  if (strchr(name, '/')) return tt_strdup(name);
  char *dir = bundled_dir(), *file = tt_format("%s%s", name, tt_ends_with(name, ".lua") ? "" : ".lua");
  char *bundled = tt_path_join(dir ? dir : ".", file), *found = NULL;
  const char *const tries[] = {file, bundled, name};
  for (size_t i = 0; i < TT_COUNT(tries) && !found; i++)
    if (tt_file_exists(tries[i])) found = tt_strdup(tries[i]);
  if (!found) explain(name, dir, err);
  free(bundled);
  free(file);
  free(dir);
  return found;
}
