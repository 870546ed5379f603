/* Opening a tuning context, and sweeping a job's problems. */
#include "tune/context.h"

#include "base/file.h"
#include "proc/interrupt.h"

static bool open_parts(tt_tune_context *context, tt_store_mode mode, tt_error *err) {
  const tt_tune_options *options = &context->options;
  tt_worker_client *client = &context->client;
  if (!tt_worker_client_open(client, options->device, options->wrap_device, err)) return false;
  context->options.pool.driver_version = (uint32_t)client->hello.cuda_version;
  client->pool = tt_pool_new(&options->pool, client->device->arch, err);
  if (!client->pool) return false;
  if (mode == TT_STORE_READ && !tt_file_exists(options->db)) return true;
  context->store = tt_store_open(options->db, mode, err);
  return context->store != NULL;
}

tt_tune_context *tt_tune_context_open(const tt_tune_options *options, tt_store_mode mode, tt_error *err) {
  tt_tune_context *context = tt_alloc(1, sizeof *context);
  context->options = *options;
  context->progress = tt_progress_new(options->quiet, options->label);
  tt_interrupt_catch(true);
  if (open_parts(context, mode, err)) return context;
  tt_tune_context_close(context);
  return NULL;
}

void tt_tune_context_close(tt_tune_context *context) {
  if (!context) return;
  tt_child_kill(&context->client.worker); /* the driver takes a while to let go, which overlaps the rest */
  tt_pool_free(context->client.pool);
  tt_task_index_free(context->tasks);
  tt_store_close(context->store);
  tt_worker_client_close(&context->client);
  tt_interrupt_catch(false);
  free(context);
}

/* Every shard notes all the problems, so that a merge can say what a lost one left undone. */
bool tt_plan_sweep(tt_tune_context *context, const tt_job *job, tt_error *err) {
  const size_t count = json_array_size(job->info.problems);
  tt_task *tasks = tt_alloc(count, sizeof *tasks);
  for (size_t i = 0; i < count; i++)
    tasks[i] = (tt_task){job->info.name, tt_tune_context_gpu(context), json_array_get(job->info.problems, i)};
  const bool ok = tt_store_plan_tasks(context->store, tasks, count, err);
  free(tasks);
  return ok;
}

/* The problem after this one in the context's share, unless it is a range, which opens at sizes of its own. */
static tt_upcoming successor(const tt_tune_context *context, tt_job *job, size_t index) {
  const size_t next = index + context->options.share_count;
  const bool plain = next < json_array_size(job->info.problems) && !tt_job_range(&job->info, next);
  return (tt_upcoming){.job = plain ? job : NULL, .index = next};
}

/* Gives the index of the problem that is number `turn` in this context's share, and shows it; false past the last. */
static bool begin_problem(tt_tune_context *context, const tt_job *job, size_t turn, size_t *index) {
  const size_t first = context->options.share_index, step = context->options.share_count;
  const size_t total = json_array_size(job->info.problems), count = total > first ? (total - first - 1) / step + 1 : 0;
  if (count == 0) tt_progress_say(&context->progress, "none of the %zu problems falls to this tuner", total);
  if (turn >= count) return false;
  tt_progress_problem(&context->progress, (uint32_t)turn, (uint32_t)count);
  *index = first + turn * step;
  return true;
}

bool tt_tune_sweep(tt_tune_context *context, tt_job *job, tt_problem_tuner *tune, tt_final_sink *sink, void *user,
                   tt_error *err) {
  bool ok = tt_plan_sweep(context, job, err);
  for (size_t turn = 0, index = 0; ok && begin_problem(context, job, turn, &index); turn++) {
    tt_final final;
    tt_final_init(&final);
    context->current = context->next;
    context->next = successor(context, job, index);
    ok = tune(context, job, index, &final, err);
    tt_upcoming_close(&context->current);
    if (ok) sink(user, &final);
    ok = ok && !final.head.interrupted && tt_keep_going(err);
    tt_final_clear(&final);
  }
  tt_upcoming_close(&context->next);
  return ok;
}

bool tt_bench_sweep(tt_tune_context *context, tt_job *job, tt_benchmark_sink *sink, void *user, tt_error *err) {
  bool ok = true;
  for (size_t turn = 0, index = 0; ok && begin_problem(context, job, turn, &index); turn++) {
    tt_benchmark *benchmark = tt_struct_new(&tt_benchmark_schema);
    ok = tt_bench_problem(context, job, index, benchmark, err);
    if (ok) sink(user, benchmark);
    ok = ok && !benchmark->head.interrupted && tt_keep_going(err);
    tt_struct_free(&tt_benchmark_schema, benchmark);
  }
  return ok;
}
