# Each FOLDER/test_NAME.c is one Check suite: the program and the CTest test FOLDER_NAME.
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(tt_test_support STATIC ${support})
target_include_directories(tt_test_support PUBLIC .)
target_link_libraries(tt_test_support PUBLIC tt_base PkgConfig::CHECK)
target_compile_definitions(tt_test_support PUBLIC TT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                  TT_BUILD_DIR="${PROJECT_BINARY_DIR}")

file(GLOB suites CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */test_*.c)
foreach(suite IN LISTS suites)
  string(REGEX REPLACE "^(.*)/test_(.*)\\.c$" "\\1_\\2" name "${suite}")
  add_executable(${name} ${suite})
  target_link_libraries(${name} PRIVATE tt_test_support tt_cli)
  add_dependencies(${name} tiletune)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
