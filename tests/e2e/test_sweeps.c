/* Many problems: on one card, on several, and over the ranks of a launcher. */
#include <signal.h>
#include <unistd.h>

#include "support/e2e.h"

/* Eight problems, whose winners differ. While the file `stuck` exists, the process that reads it hangs at n = 106. */
static void write_sweep(void) {
  E2E_JOB(.lua = "job.problems = tt.grid { n = tt.range(101, 108) }\n"
                 "function vary.us(c, p)\n"
                 "  local stuck = p.n == 106 and c.v == 3 and io.open('stuck')\n"
                 "  if stuck then stuck:close() return 6e7 end\n"
                 "  return c.v == p.n % 3 + 1 and 20 or 60\n"
                 "end");
}

#define TUNE "tiletune tune job.lua --finals 5ms --timeout 100s "
#define WINNERS "101,3 102,1 103,2 104,3 105,1 106,2 107,3 108,1 "

static const char *winners(const char *flags) {
  return tt_sh("tiletune table --format csv %s | tail -n +2 | cut -d, -f3,4 | tr '\\n' ' '", flags).out;
}

START_TEST(a_sweep_compiles_once_and_resumes_anywhere) {
  tt_use_gpu(_i);
  write_sweep();
  e2e_log_calls();
  tt_write("stuck", "");
  const pid_t run = e2e_start(TUNE);
  e2e_await("grep -q 'running axpy' calls && grep -q n=106 err");
  kill(-run, SIGINT);
  ck_assert_int_eq(e2e_wait(run), 130);
  unlink("stuck");
  const tt_ran ran = tt_sh(TUNE "--json");
  ck_assert_exit(ran, 0);
  ck_assert_contains(ran.err, "[8/8]");
  const json_t *finals = tt_at(tt_parse(ran.out), "problems");
  for (size_t i = 0; i < 8; i++)
    if (i != 5) ck_assert_measured(json_array_get(finals, i), i < 5 ? 0 : 3);
  ck_assert_str_eq(winners(""), WINNERS);
  ck_assert_uint_eq(e2e_calls("nvrtcCompileProgram axpy"), 1);
}
END_TEST

START_TEST(a_search_starts_from_the_neighbours_winner) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = "job.params.v = tt.range(1, 60); function vary.us(c) return c.v == 37 and 20 or 60 end");
  e2e_tune("--strategy exhaustive --finals 5ms");
  const json_t *final = e2e_tune("--set n=260 --budget 3 --finals 5ms");
  ck_assert_outcome(final, "passed=3", "v=37");
}
END_TEST

/* The first hint is in no space, and the second is each problem's only fast variant. */
#define HINTED                                                                                                         \
  .body = "if (v < 0) return;", .lua = "job.problems = tt.grid { n = { 101, 130, 150 } }; job.strategy = 'local'\n"    \
                                       "job.params.v = tt.range(1, 200)\n"                                             \
                                       "function job.hints(p) return { { v = 999 }, { v = p.n } } end\n"               \
                                       "function vary.us(c, p) return c.v == p.n and 20 or 60 end\n"

START_TEST(a_search_starts_from_the_hints_unless_the_caller_picks_the_strategy) {
  tt_use_gpu(_i);
  E2E_JOB(HINTED);
  ck_assert_outcome(e2e_tune("--set n=130 --budget 1 --finals 5ms"), "passed=1", "v=130");
  ck_assert_str_ne(e2e_winner(e2e_tune("--set n=150 --budget 1 --finals 5ms --strategy local --db other")), "v=150");
}
END_TEST

/* The job starts from another variant for each method, and has no budget for a second. */
START_TEST(a_job_is_told_which_method_decides) {
  static const char *const parts[] = {
      "function job.hints(p, device, method) return { { v = FIRST[method] } } end",
      "function job.configs(p, device, method) return { guess = { v = FIRST[method] } } end",
      "function job.strategy(s) s:measure { v = FIRST[s.method] } end"};
  tt_use_gpu(_i);
  for (size_t i = 0; i < TT_COUNT(parts); i++) {
    E2E_JOB(.body = "if (v < 0) return;",
            .lua = tt_text("local FIRST = { cold = 31, sustained = 77 }; job.decided_by = 'sustained'\n"
                           "job.params.v = tt.range(1, 200); job.strategy = 'local'\n%s\n",
                           parts[i]));
    ck_assert_str_eq(e2e_winner(e2e_tune("--budget 1 --finals 5ms --db :memory:")), "v=77");
    ck_assert_str_eq(e2e_winner(e2e_tune("--budget 1 --finals 5ms --sustain 0 --db :memory: --method cold")), "v=31");
  }
}
END_TEST

START_TEST(the_next_problems_hints_compile_during_a_final) {
  tt_use_gpu(_i);
  E2E_JOB(HINTED "local buffers = job.buffers\n"
                 "function job.buffers(p) io.stderr:write('opens ', p.n, '\\n') return buffers(p) end\n"
                 "function job.objective(r, p)\n"
                 "  if r.samples == 1 then io.stderr:write('final ', p.n, '\\n') end\n"
                 "  return r.time_ms\n"
                 "end");
  e2e_log_calls();
  ck_assert_str_eq(tt_sh(TUNE "--budget 1 --quiet 2>&1 | grep '^opens\\|^final' | uniq | tr '\\n' ' '").out,
                   "opens 101 opens 130 final 101 opens 150 final 130 final 150 ");
  ck_assert_str_eq(winners(""), "101,101 130,130 150,150 ");
  ck_assert_uint_eq(e2e_calls("nvrtcCompileProgram axpy"), 3);
}
END_TEST

static const char *first_events(const char *flags) {
  return tt_sh(TUNE "--quiet --db :memory: %s 2>&1 | grep '^opens\\|^goes' | uniq | sed 4,\\$d | tr '\\n' ' '", flags)
      .out;
}

START_TEST(under_a_short_limit_the_next_problem_opens_at_the_first_result) {
  tt_use_gpu(_i);
  E2E_JOB(HINTED "local buffers = job.buffers\n"
                 "function job.buffers(p) io.stderr:write('opens ', p.n, '\\n') return buffers(p) end\n"
                 "function job.strategy(s)\n"
                 "  s:measure { v = s.problem.n }\n"
                 "  io.stderr:write('goes on ', s.problem.n, '\\n')\n"
                 "end");
  /* The run with no limit also fills the cache, so that the other does not spend its time on compiling. */
  ck_assert_str_eq(first_events(""), "opens 101 goes on 101 opens 130 ");
  ck_assert_str_eq(first_events("--time 2.5s"), "opens 101 opens 130 goes on 101 ");
}
END_TEST

START_TEST(a_mistake_in_the_next_problem_waits_for_its_turn) {
  tt_use_gpu(_i);
  E2E_JOB(HINTED "function job.hints(p) return p.n == 130 and { fast = { v = 1 } } or { { v = p.n } } end");
  const tt_ran ran = tt_sh(TUNE "--budget 1");
  ck_assert_exit(ran, 2);
  ck_assert_contains(ran.err, "hints must give a list of configurations");
  ck_assert_str_eq(winners(""), "101,101 ");
}
END_TEST

START_TEST(twin_cards_share_the_problems_and_another_model_repeats_them) {
  tt_use_gpu(_i);
  write_sweep();
  e2e_log_calls();
  setenv("TT_FAKE_GPUS", "3", 1);
  setenv("TT_FAKE_NAMES", "Twin,Single,Twin", 1);
  const tt_ran ran = tt_sh(TUNE "--devices all --json");
  ck_assert_exit(ran, 0);
  ck_assert_uint_eq(json_array_size(tt_at(tt_parse(ran.out), "problems")), 16);
  ck_assert_str_eq(winners("--gpu twin"), WINNERS);
  ck_assert_str_eq(winners("--gpu single"), WINNERS);
  tt_write("all.json", ran.out);
  ck_assert_str_eq(tt_sh("grep -o 'GPU-[0-9a-f-]*' all.json | sort | uniq -c | awk '{ print $1 }' | sort").out,
                   "4\n4\n8\n");
  ck_assert_uint_eq(e2e_calls("cuDevicePrimaryCtxRetain"), 3);
  ck_assert_exit(tt_sh(TUNE "--devices 0,3"), 2);
  e2e_expect_no_process();
}
END_TEST

START_TEST(several_gpus_share_a_list_from_a_pipe) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = "job.params.v = { 2 }");
  setenv("TT_FAKE_GPUS", "2", 1);
  const tt_ran ran =
      tt_sh("printf 'n,layer\\n10,a\\n20,b\\n' | tiletune tune job.lua --problems /dev/stdin --devices all "
            "--finals 10ms --sustain 0 --quiet --json");
  ck_assert_exit(ran, 0);
  ck_assert_uint_eq(json_array_size(tt_at(tt_parse(ran.out), "problems")), 2);
  ck_assert_str_eq(ran.err,
                   "warning: /dev/stdin: the job has no key 'layer'; it is a label, and only tells problems apart\n");
}
END_TEST

START_TEST(a_killed_supervisor_of_several_cards_leaves_no_process) {
  tt_use_gpu(_i);
  write_sweep();
  e2e_log_calls();
  tt_write("stuck", "");
  setenv("TT_FAKE_GPUS", "2", 1);
  const pid_t run = e2e_start(TUNE "--devices 0,1");
  e2e_await("grep -q 'running axpy' calls");
  kill(run, SIGKILL);
  ck_assert_int_eq(e2e_wait(run), 128 + SIGKILL);
  e2e_expect_no_process();
}
END_TEST

/* Each rank notes its process id, then becomes the tuner. */
#define MPIRUN                                                                                                         \
  "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca oob_tcp_if_include lo -n 4 "                        \
  "sh -c 'echo $$ >rank$OMPI_COMM_WORLD_RANK; exec " TUNE "--shard auto'"

START_TEST(mpi_ranks_merge_to_a_single_runs_rows_after_one_is_killed) {
  tt_use_gpu(_i);
  write_sweep();
  e2e_log_calls();
  setenv("TT_FAKE_GPUS", "4", 1);
  tt_write("stuck", "");
  const pid_t launcher = e2e_start(MPIRUN);
  e2e_await_results("tiletune.shard-1.db", 4);
  ck_assert_int_eq(kill((pid_t)strtol(tt_read("rank1"), NULL, 10), SIGKILL), 0);
  ck_assert_int_ne(e2e_wait(launcher), 0);
  e2e_expect_no_process();
  const tt_ran partial = tt_sh("tiletune merge tiletune.shard-*.db --complete");
  ck_assert_exit(partial, 1);
  ck_assert_contains(partial.out, "n=106");
  ck_assert_ptr_null(strstr(partial.out, "n=102"));

  unlink("stuck");
  ck_assert_exit(tt_sh(MPIRUN), 0);
  for (int card = 0; card < 4; card++)
    ck_assert_uint_gt(e2e_calls(tt_text("cuDevicePrimaryCtxRetain card=%d", card)), 0);
  ck_assert_exit(tt_sh("tiletune merge tiletune.shard-*.db --complete"), 0);
  ck_assert_double_eq(e2e_number(tt_parse(tt_sh("tiletune merge tiletune.shard-*.db --json").out), "added.results"), 0);
  ck_assert_exit(tt_sh(TUNE "--db single.db"), 0);
  ck_assert_str_eq(winners(""), WINNERS);
  ck_assert_str_eq(winners("--db single.db"), WINNERS);
}
END_TEST

START_TEST(slurm_tasks_and_plain_shards_cover_every_problem_once) {
  tt_use_gpu(_i);
  write_sweep();
  const char *const shards[] = {
      "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=3 SLURM_LOCALID=0 " TUNE "--shard auto",
      "SLURM_ARRAY_TASK_ID=6 SLURM_ARRAY_TASK_MIN=5 SLURM_ARRAY_TASK_COUNT=3 " TUNE "--shard auto", TUNE "--shard 2/3"};
  for (size_t i = 0; i < TT_COUNT(shards); i++) ck_assert_exit(tt_sh("%s", shards[i]), 0);
  const tt_ran merged = tt_sh("tiletune merge tiletune.shard-*.db --complete --json");
  ck_assert_exit(merged, 0);
  ck_assert_double_eq(e2e_number(tt_parse(merged.out), "added.finals"), 8);
  ck_assert_str_eq(winners(""), WINNERS);
  ck_assert_exit(tt_sh(TUNE "--shard 3/3"), 2);
}
END_TEST

START_TEST(recheck_flags_a_winner_that_has_slowed) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = "");
  e2e_tune("--finals 5ms");
  ck_assert_exit(tt_sh("TT_FAKE_DRIVER=13010 tiletune recheck job.lua"), 0);
  const tt_ran ran = tt_sh("TT_FAKE_DRIVER=13020 TT_FAKE_NOISE=0.5 tiletune recheck job.lua --json");
  ck_assert_exit(ran, 1);
  ck_assert_str_eq(e2e_string(tt_parse(ran.out), "problems.0.verdict"), "slower");
}
END_TEST

START_TEST(a_script_can_tune_and_bench) {
  tt_use_gpu(_i);
  E2E_JOB(.lua = "function job.strategy(s) s:measure { { v = 3 }, { v = 2 } } end");
  tt_write("script.lua",
           "local tt = require 'tiletune'\n"
           "local final = tt.tune('job.lua', { set = { n = 100 } }).problems[1]\n"
           "local timed = tt.bench('job.lua', { configs = { final.best.config } }).problems[1]\n"
           "print(final.problem.n, final.measured, timed.results[1].config.v, timed.results[1].status)\n");
  const tt_ran ran = tt_sh("tiletune run script.lua");
  ck_assert_exit(ran, 0);
  ck_assert_str_eq(ran.out, "100\t2\t2\tok\n");
}
END_TEST

void tt_suite(TCase *tests) {
  tt_add_fake_test(tests, a_sweep_compiles_once_and_resumes_anywhere);
  tt_add_fake_test(tests, a_search_starts_from_the_neighbours_winner);
  tt_add_fake_test(tests, a_search_starts_from_the_hints_unless_the_caller_picks_the_strategy);
  tt_add_fake_test(tests, a_job_is_told_which_method_decides);
  tt_add_fake_test(tests, under_a_short_limit_the_next_problem_opens_at_the_first_result);
  tt_add_fake_test(tests, the_next_problems_hints_compile_during_a_final);
  tt_add_fake_test(tests, a_mistake_in_the_next_problem_waits_for_its_turn);
  tt_add_fake_test(tests, twin_cards_share_the_problems_and_another_model_repeats_them);
  tt_add_fake_test(tests, several_gpus_share_a_list_from_a_pipe);
  tt_add_fake_test(tests, a_killed_supervisor_of_several_cards_leaves_no_process);
  tt_add_gpu_test(tests, slurm_tasks_and_plain_shards_cover_every_problem_once);
  tt_add_fake_test(tests, recheck_flags_a_winner_that_has_slowed);
  tt_add_gpu_test(tests, a_script_can_tune_and_bench);
  // NOLINTNEXTLINE(cert-env33-c): the command is fixed
  if (system("mpirun --version 2>&1 | grep -q 'Open MPI'") == 0)
    tt_add_fake_test(tests, mpi_ranks_merge_to_a_single_runs_rows_after_one_is_killed);
  else
    tt_skip(1, "Open MPI is not installed");
}
