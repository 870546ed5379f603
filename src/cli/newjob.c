/* Where a generated job goes. */
#include "cli/newjob.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

const tt_flag tt_newjob_flags[] = {
    {"output", TT_FLAG_TEXT, "FILE", "save the job in this new file, instead of printing it"}, {0}};

/* Absolute, and ending in '/'. */
static char *folder_of(const char *path) {
  char *folder = tt_path_dir(path), *real = realpath(folder, NULL);
  char *result = tt_format("%s/", real && real[1] ? real : "");
  free(real);
  free(folder);
  return result;
}

static char *job_folder(const json_t *flags) {
  char *redirected = realpath("/proc/self/fd/1", NULL);
  const bool is_job = redirected && tt_ends_with(redirected, ".lua");
  char *folder = folder_of(tt_json_text(flags, "output", is_job ? redirected : "job.lua"));
  free(redirected);
  return folder;
}

char *tt_newjob_folder(const json_t *flags, const char *path) {
  char *from = job_folder(flags), *to = folder_of(path);
  size_t common = 0;
  for (size_t i = 0; from[i] && from[i] == to[i]; i++)
    if (from[i] == '/') common = i + 1;
  /* Folders that share only the root do not move together, so the path stays absolute. */
  const bool related = common > 1 || !from[1];
  tt_buf way = {0};
  for (const char *slash = from + common; related && (slash = strchr(slash, '/')) != NULL; slash++)
    tt_buf_puts(&way, "../");
  tt_buf_puts(&way, related ? to + common : to);
  free(from);
  free(to);
  return tt_buf_take(&way);
}

bool tt_newjob_deliver(const json_t *flags, const char *job, tt_error *err) {
  const char *output = tt_json_text(flags, "output", NULL);
  if (output && tt_file_exists(output))
    return tt_fail(err, TT_BAD_INPUT, "%s exists already; remove it, or name another file", output);
  if (output && !tt_file_write(output, job, strlen(job), false, err)) return false;
  if (tt_json_flag(flags, "json")) {
    json_t *report = json_object();
    tt_json_set_text(report, "lua", job);
    tt_json_set_text(report, "output", output);
    tt_cli_print_json(report);
    json_decref(report);
  } else if (output) {
    printf("wrote %s\n", output);
  } else {
    fputs(job, stdout);
  }
  return true;
}
