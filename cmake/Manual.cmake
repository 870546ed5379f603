# The command's --help, as the man page (built and installed) and as the usage blocks of docs/commands.md (the target
# `manual` rewrites them).
if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(manual "${CMAKE_COMMAND}" -DCOMMAND=$<TARGET_FILE:tiletune>)
  add_custom_command(
    OUTPUT "${PROJECT_BINARY_DIR}/tiletune.1"
    COMMAND ${manual} "-DINPUT=${PROJECT_SOURCE_DIR}/docs/tiletune.1.in" "-DOUTPUT=${PROJECT_BINARY_DIR}/tiletune.1" -P
            "${CMAKE_CURRENT_LIST_FILE}"
    DEPENDS tiletune "${PROJECT_SOURCE_DIR}/docs/tiletune.1.in" "${CMAKE_CURRENT_LIST_FILE}"
    VERBATIM)
  add_custom_target(man ALL DEPENDS "${PROJECT_BINARY_DIR}/tiletune.1")
  add_custom_target(
    manual
    COMMAND ${manual} "-DINPUT=${PROJECT_SOURCE_DIR}/docs/commands.md"
            "-DOUTPUT=${PROJECT_SOURCE_DIR}/docs/commands.md" -P "${CMAKE_CURRENT_LIST_FILE}"
    DEPENDS tiletune
    VERBATIM)
  return()
endif()

cmake_policy(VERSION 3.18)

function(ask output)
  execute_process(COMMAND "${COMMAND}" ${ARGN} OUTPUT_VARIABLE text RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "tiletune ${ARGN} failed: ${status}")
  endif()
  set(${output} "${text}" PARENT_SCOPE)
endfunction()

function(add_roff help)
  string(REPLACE "\\" "\\e" help "${help}")
  string(REPLACE "'" "\\(aq" help "${help}")
  string(REGEX REPLACE "\n  (--[^ ]+) ([^ ]+) +" "\n.TP\n\\\\fB\\1\\\\fR \\\\fI\\2\\\\fR\n\\\\&" help "${help}")
  string(REGEX REPLACE "\n  (--[^ ]+) +" "\n.TP\n\\\\fB\\1\\\\fR\n\\\\&" help "${help}")
  string(REGEX REPLACE "^usage: ([^\n]*)\n\n" ".SS \\1\n" help "${help}")
  string(REPLACE "\n\noptions:" "" help "${help}")
  string(REPLACE "--" "\\-\\-" help "${help}")
  set(COMMANDS "${COMMANDS}${help}" PARENT_SCOPE)
endfunction()

# A command that has no block yet gets a section at the end of the page.
function(put_block name help)
  string(REGEX MATCH "```text\nusage: tiletune ${name} ([^`]|`[^`])*```" old "${page}")
  if(old STREQUAL "")
    string(APPEND page "\n## ${name}\n\n```text\n${help}```\n")
  else()
    string(REPLACE "${old}" "```text\n${help}```" page "${page}")
  endif()
  set(page "${page}" PARENT_SCOPE)
endfunction()

file(READ "${INPUT}" page)
ask(usage --help)
string(REGEX MATCHALL "\n  [a-z]+" names "${usage}")
list(TRANSFORM names STRIP)
foreach(name IN LISTS names)
  ask(help ${name} --help)
  if(INPUT MATCHES "\\.md$")
    put_block(${name} "${help}")
  else()
    add_roff("${help}")
  endif()
endforeach()
if(NOT INPUT MATCHES "\\.md$")
  ask(VERSION --version)
  string(STRIP "${VERSION}" VERSION)
  string(STRIP "${COMMANDS}" COMMANDS)
  string(CONFIGURE "${page}" page @ONLY)
endif()
file(WRITE "${OUTPUT}" "${page}")
