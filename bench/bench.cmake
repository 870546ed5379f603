# Each NAME.c here is the program bench_NAME, built on request: cmake --build build --target bench_NAME
file(GLOB benchmarks CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.c")
foreach(source IN LISTS benchmarks)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(bench_${name} EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(bench_${name} PRIVATE tt_cli)
  target_compile_options(bench_${name} PRIVATE ${TT_WARNINGS})
endforeach()
