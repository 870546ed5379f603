/* Opening the supervisor, and sweeping a job's problems. */
#include "tune/lab.h"

#include "base/file.h"
#include "proc/interrupt.h"

static bool open_parts(tt_lab *lab, tt_store_mode mode, tt_error *err) {
  const json_t *flags = lab->flags;
  const int64_t ordinal = tt_json_int(flags, "device", tt_json_int(flags, "local-rank", 0));
  if (!tt_card_open(&lab->card, (uint32_t)TT_MIN(ordinal, INT32_MAX), !json_object_get(flags, "device"), err))
    return false;
  const tt_pool_options options = tt_pool_options_from(flags);
  lab->card.pool = tt_pool_new(&options, tt_json_text(lab->card.device, "arch", ""), err);
  if (!lab->card.pool) return false;
  const char *path = tt_json_text(flags, "db", TT_DEFAULT_STORE);
  if (mode == TT_STORE_READ && !tt_file_exists(path)) return true;
  lab->store = tt_store_open(path, mode, err);
  return lab->store != NULL;
}

tt_lab *tt_lab_open(const json_t *flags, tt_store_mode mode, tt_error *err) {
  tt_lab *lab = tt_alloc(1, sizeof *lab);
  lab->flags = flags;
  lab->timeout = tt_json_real(flags, "timeout", 10);
  lab->progress = tt_progress_new(tt_json_flag(flags, "quiet"), json_object_get(flags, "label") != NULL);
  tt_interrupt_catch(true);
  if (open_parts(lab, mode, err)) return lab;
  tt_lab_close(lab);
  return NULL;
}

void tt_lab_close(tt_lab *lab) {
  if (!lab) return;
  tt_child_kill(&lab->card.worker); /* the driver takes a while to let go, which overlaps the rest */
  tt_pool_free(lab->card.pool);
  tt_store_close(lab->store);
  tt_card_close(&lab->card);
  tt_interrupt_catch(false);
  free(lab);
}

/* Every rank notes all the problems, so that a merge can say what a lost one left undone. */
static bool plan_tasks(tt_lab *lab, const tt_job *job, tt_error *err) {
  const size_t count = json_array_size(tt_job_problems(job));
  tt_task *tasks = tt_alloc(count, sizeof *tasks);
  for (size_t i = 0; i < count; i++)
    tasks[i] = (tt_task){tt_job_name(job), tt_lab_gpu(lab), json_array_get(tt_job_problems(job), i)};
  const bool ok = tt_store_plan_tasks(lab->store, tasks, count, err);
  free(tasks);
  return ok;
}

bool tt_lab_sweep(tt_lab *lab, tt_job *job, tt_procedure *procedure, tt_outcome_sink *sink, void *user, tt_error *err) {
  if (procedure == tt_tune_problem && !plan_tasks(lab, job, err)) return false;
  const json_t *share = json_object_get(lab->flags, "share");
  const size_t first = (size_t)json_integer_value(json_array_get(share, 0)),
               step = share ? (size_t)json_integer_value(json_array_get(share, 1)) : 1;
  const size_t total = json_array_size(tt_job_problems(job)),
               count = total > first ? (total - first - 1) / step + 1 : 0;
  if (count == 0)
    tt_progress_say(&lab->progress, "%snone of the %zu problems falls to this tuner",
                    tt_json_text(lab->flags, "label", ""), total);
  for (size_t i = 0; i < count; i++) {
    tt_progress_problem(&lab->progress, tt_json_text(lab->flags, "label", ""), (uint32_t)i, (uint32_t)count);
    json_t *outcome = procedure(lab, job, first + i * step, err);
    tt_progress_clear(&lab->progress);
    if (!outcome) return false;
    sink(user, outcome);
    json_decref(outcome);
    if (!tt_keep_going(err)) return false;
  }
  return true;
}
