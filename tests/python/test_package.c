/* The Python package, mostly on the fake GPU. Each of the scripts here has unit tests of its own. */
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bundle/fixture.h"
#include "support/gpu.h"

/* Python is not built with ASan, which must also find C++'s runtime when it starts if PyTorch is to throw. */
#ifdef __SANITIZE_ADDRESS__
#define PRELOAD                                                                                                        \
  "LD_PRELOAD=\"$(cc -print-file-name=libasan.so) $(cc -print-file-name=libstdc++.so)\""                               \
  " ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0"
#else
#define PRELOAD ""
#endif

/* tests/python/support.py says why. */
#define MOVE_PATH " FAKE_LIBRARY_PATH=$LD_LIBRARY_PATH LD_LIBRARY_PATH= "

static const char *const scripts[] = {"tune", "load", "torch_products", "torch_weights", "torch_fp8"};
enum { WITHOUT_TORCH = 2 };

static char python[4096];

static void run_script(const char *name, const char *environment) {
  ck_assert_exit(tt_sh("cmake --install '%s' --component wheel --prefix site", tt_build_dir()), 0);
  const tt_ran ran = tt_sh(PRELOAD " %s PYTHONPATH=$PWD/site TORCHINDUCTOR_CACHE_DIR=$PWD/inductor"
                                   " '%s' -B '%s/tests/python/%s.py' 2>log || { tail -c 1400 log >&2; false; }",
                           environment, python, tt_source_dir(), name);
  ck_assert_exit(ran, 0);
}

START_TEST(a_scripts_tests_pass) {
  tt_use_gpu(TT_FAKE_GPU);
  run_script(scripts[_i], MOVE_PATH "TT_FAKE_GPUS=2");
}
END_TEST

START_TEST(fp8_and_grouped_products_match_pytorchs_kernels) { run_script("torch_fp8", ""); }
END_TEST

/* Like the test of a clone, this builds the last commit. */
START_TEST(a_wheel_from_a_git_url_runs_its_main_job_in_a_clean_environment) {
  tt_ran ran = tt_sh("export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_COMPILE=0; '%s' -m venv 'first env' &&"
                     " 'first env/bin/python' -m pip wheel --no-deps --no-cache-dir -C cmake.build-type=Debug"
                     "   -C cmake.define.CMAKE_C_FLAGS_DEBUG=-O0 'git+file://%s' &&"
                     " 'first env/bin/python' -m pip install tiletune-" TT_VERSION "-cp310-abi3-*.whl",
                     python, tt_source_dir());
  ck_assert_exit(ran, 0);
  ran = tt_sh("cd 'first env'/lib/*/site-packages/tiletune && ldd bin/tiletune _native.abi3.so | grep -F '=>' "
              ">\"$OLDPWD/needs\""
              " && cd \"$OLDPWD\" && grep -c 'site-packages/tiletune/.*liblua' needs &&"
              " ! grep -vE 'site-packages/tiletune/|lib(c|m|dl|pthread)\\.so' needs");
  ck_assert_msg(ran.status == 0, "%.1000s", ran.out);

  tt_use_gpu(TT_FAKE_GPU);
  ran =
      tt_sh("'first env/bin/tiletune' tune gemm --set m=24 --set n=40 --set k=16 --set dtype=f32" PLAIN_GEMM " --json");
  ck_assert_exit(ran, 0);
  const json_t *final = tt_at(tt_parse(ran.out), "problems.0");
  ck_assert(json_is_true(tt_at(final, "best.verified")));
  ck_assert_contains(json_string_value(tt_at(final, "provenance.script")), "site-packages/tiletune/share/");
  ck_assert_exit(tt_sh(MOVE_PATH "'first env/bin/python' -B '%s/tests/python/main_job.py'", tt_source_dir()), 0);
}
END_TEST

static bool has(const char *module) {
  char *script = (char *)tt_text("import importlib.util as u; exit(not u.find_spec('%s'))", module);
  pid_t child = 0;
  int status = 1;
  return posix_spawnp(&child, python, NULL, NULL, (char *[]){python, "-c", script, NULL}, environ) == 0 &&
         waitpid(child, &status, 0) == child && status == 0;
}

void tt_suite(TCase *tests) {
  const char *chosen = getenv("TILETUNE_TEST_PYTHON");
  snprintf(python, sizeof python, "%s", chosen ? chosen : tt_text("%s/.deps/python/bin/python", tt_source_dir()));
  tcase_set_timeout(tests, 900);
  const int count = TT_COUNT(scripts), runnable = !has("ml_dtypes") ? 0 : has("torch") ? count : WITHOUT_TORCH;
  if (runnable) tcase_add_loop_test(tests, a_scripts_tests_pass, 0, runnable);
  if (runnable < count)
    tt_skip((uint32_t)(count - runnable), runnable
                                              ? "no PyTorch; set TILETUNE_TEST_PYTHON to a Python that has it"
                                              : "no Python with NumPy and ml_dtypes; run scripts/setup.sh --tests");
  if (runnable == count && tt_have_real_gpu())
    tcase_add_test(tests, fp8_and_grouped_products_match_pytorchs_kernels);
  else
    tt_skip(1, "fp8_and_grouped_products_match_pytorchs_kernels on a real GPU: there is none, or no PyTorch");
  if (runnable && getenv("TILETUNE_TEST_PACKAGES"))
    tcase_add_test(tests, a_wheel_from_a_git_url_runs_its_main_job_in_a_clean_environment);
  else
    tt_skip(1, "building a wheel is slow; set TILETUNE_TEST_PACKAGES=1");
}
