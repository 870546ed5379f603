/* The C form of a table, compiled as C and as C++, and run. */
#include "export/stores.h"

/* What a program with this body prints; both languages must agree. */
static const char *run_with_header(const char *flags, const char *body) {
  output_of("tiletune table --output best.h %s", flags);
  tt_write("main.c", tt_text("#include \"best.h\"\n#include \"best.h\"\n#include <stdio.h>\n"
                             "int main(void) {\n%s\nreturn 0;\n}\n",
                             body));
  static const char strict[] = "-Wall -Wextra -Wconversion -pedantic -Werror";
  const char *text = output_of("cc -std=c99 %s main.c -o c && ./c", strict);
  ck_assert_str_eq(output_of("c++ -std=c++11 %s -x c++ main.c -o cpp && ./cpp", strict), text);
  return text;
}

START_TEST(look_up_is_exact_unless_nearest_is_asked_for) {
  put_gemm("tiletune.db", "H100", 1);
  put_gemm("tiletune.db", "H200", 0.5);
  put_final("tiletune.db", "gemm", "H100", shape(300, 64, "paid"), json("{'best': null}"));
  put_final("tiletune.db", "gemm", "H100", shape(0, 64, "paid"), final_of(1, 1, 1));
  static const char body[] =
      "const gemm_problem asked[] = {{128, 64, 64, \"paid\"}, {300, 64, 64, \"paid\"}, {500, 64, 64, \"paid\"},\n"
      "  {1024, 64, 64, \"stored\"}, {128, 64, 64, \"other\"}, {128, 64, 64, NULL}, {1, 64, 64, \"paid\"}};\n"
      "for (int i = 0; i < 7; i++) {\n"
      "  const gemm_entry *exact = gemm_find(\"H100\", &asked[i]), *close = gemm_nearest(\"H100\", &asked[i]);\n"
      "  printf(\"%lld/%lld \", exact ? exact->config.tile : 0, close ? close->config.tile : 0);\n"
      "}\n"
      "const gemm_entry *e = gemm_find(\"H200\", asked);\n"
      "printf(\"%lld %s %g %s %d %d \", e->config.tile, e->config.mode, e->time_ms, e->via, e->untimed, e->verified);\n"
      "printf(\"%d %d\", gemm_nearest(\"A100\", asked) == NULL, gemm_entry_count);";
  /* 500 is nearer 1024 than 128 by ratio, and its exact size was tuned only when stored. */
  ck_assert_str_eq(run_with_header("", body), "64/64 0/64 0/128 0/32 0/0 0/0 0/64 16 fast 0.25 kernel 0 1 1 7");
}
END_TEST

START_TEST(any_names_and_values_compile) {
  put_hostile("tiletune.db");
  put_final("tiletune.db", "a b", "G", NULL, json("{'best': {'config': {}}}"));
  put_final("tiletune.db", "a-b", "G", json("{'beta': 0.1, 'on': true}"),
            json("{'best': {'config': {'t m': 1, 't_m': 2, 'int': -9223372036854775808, 'mix': 3, '': 1e300}}}"));
  put_final("tiletune.db", "a-b", "G", json("{'beta': 2, 'on': false}"), json("{'best': {'config': {'mix': 'auto'}}}"));
  static const char body[] = "const a_b_problem none = {0};\n"
                             "const a_b_2_problem p = {0.1, true}, off = {0.1, false};\n"
                             "const a_b_2_config *c = &a_b_2_find(\"G\", &p)->config;\n"
                             "printf(\"%d %lld %lld %lld %s %g \", a_b_find(\"G\", &none) != NULL, c->t_m, c->t_m_2,\n"
                             "       c->int_, c->mix, c->x);\n"
                             "printf(\"%s \", a_b_2_nearest(\"G\", &off)->config.mix);\n"
                             "printf(\"%s\", x1_1_x_svg_script_2J_entries[0].problem.class_);";
  ck_assert_str_eq(run_with_header("", body), "1 2 1 -9223372036854775808 3 1e+300 auto " HOSTILE);
  ck_assert_contains(output_of("tiletune table --format c --job 'a b' --prefix mine"), "mine_find(");
}
END_TEST

START_TEST(problems_that_c_cannot_tell_apart_are_refused) {
  put_final("tiletune.db", "j", "G", json("{'n': 1}"), final_of(1, 1, 1));
  put_final("tiletune.db", "j", "G", json("{'n': 1, 'pad': 0}"), final_of(2, 1, 1));
  const tt_ran ran = tt_sh("tiletune table --format c");
  ck_assert_exit(ran, 2);
  ck_assert_contains(ran.err, "two problems are the same in C");
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, look_up_is_exact_unless_nearest_is_asked_for);
  tcase_add_test(tests, any_names_and_values_compile);
  tcase_add_test(tests, problems_that_c_cannot_tell_apart_are_refused);
}
