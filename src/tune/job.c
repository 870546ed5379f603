/* The encodings of what a job answers. */
#include "tune/job.h"

static const tt_member description_members[] = {{TT_VALUE(tt_description, buffers)},
                                                {TT_VALUE(tt_description, reference)},
                                                {TT_VALUE(tt_description, baselines)},
                                                {TT_LIST_OF(tt_description, configs, tt_subject_schema)},
                                                {TT_LIST_OF(tt_description, hints, tt_subject_schema)},
                                                {TT_LIST_OF(tt_description, given, tt_subject_schema)},
                                                {TT_NESTED(tt_description, timing, tt_sampling_schema)},
                                                {TT_ENUM(tt_description, decided_by, tt_method_names)},
                                                {TT_NESTED(tt_description, objective, tt_objective_schema)},
                                                {TT_VALUE(tt_description, limits)},
                                                {TT_VALUE(tt_description, follows_time)},
                                                {TT_VALUE(tt_description, needs_energy)},
                                                {TT_VALUE(tt_description, flops)},
                                                {TT_VALUE(tt_description, bytes)},
                                                {TT_VALUE(tt_description, arithmetic)},
                                                {TT_VALUE(tt_description, budget)},
                                                {TT_VALUE(tt_description, patience)},
                                                {TT_VALUE(tt_description, time)},
                                                {TT_VALUE(tt_description, min_gain)},
                                                {TT_VALUE(tt_description, where)}};
const tt_schema tt_description_schema = TT_SCHEMA(tt_description, description_members);

static const tt_member recording_members[] = {
    {TT_VALUE(tt_recording, plan)}, {TT_VALUE(tt_recording, sources)}, {TT_VALUE(tt_recording, skip)}};
const tt_schema tt_recording_schema = TT_SCHEMA(tt_recording, recording_members);

static const tt_member varied_members[] = {
    {TT_VALUE(tt_varied_param, name)}, {TT_VALUE(tt_varied_param, macro)}, {TT_VALUE(tt_varied_param, read)}};
const tt_schema tt_varied_param_schema = TT_SCHEMA(tt_varied_param, varied_members);

static const tt_member used_members[] = {{TT_VALUE(tt_used_size, sizes)}, {TT_VALUE(tt_used_size, weight)}};
static const tt_schema used_schema = TT_SCHEMA(tt_used_size, used_members);

static const tt_member range_members[] = {{TT_VALUE(tt_range_spec, problem)},
                                          {TT_LIST_OF(tt_range_spec, keys, tt_range_key_schema)},
                                          {TT_LIST_OF(tt_range_spec, used, used_schema)}};
static const tt_schema range_schema = TT_SCHEMA(tt_range_spec, range_members);

static const tt_member guard_members[] = {
    {TT_VALUE(tt_guard, node)}, {TT_VALUE(tt_guard, where)}, {TT_VALUE(tt_guard, cause)}};
static const tt_schema guard_schema = TT_SCHEMA(tt_guard, guard_members);

static const tt_member trace_members[] = {{TT_VALUE(tt_trace, buffers)}, {TT_VALUE(tt_trace, plan)},
                                          {TT_VALUE(tt_trace, sources)}, {TT_VALUE(tt_trace, skip)},
                                          {TT_VALUE(tt_trace, error)},   {TT_VALUE(tt_trace, obstacle)},
                                          {TT_VALUE(tt_trace, where)},   {TT_VALUE(tt_trace, nodes)},
                                          {TT_VALUE(tt_trace, fields)},  {TT_LIST_OF(tt_trace, guards, guard_schema)}};
const tt_schema tt_trace_schema = TT_SCHEMA(tt_trace, trace_members);

static const tt_member info_members[] = {
    {TT_VALUE(tt_job_info, name)},       {TT_VALUE(tt_job_info, script)},
    {TT_VALUE(tt_job_info, problems)},   {TT_VALUE(tt_job_info, weights)},
    {TT_VALUE(tt_job_info, set)},        {TT_LIST_OF(tt_job_info, ranges, range_schema)},
    {TT_VALUE(tt_job_info, max_configs)}};
const tt_schema tt_job_info_schema = TT_SCHEMA(tt_job_info, info_members);

const tt_range_spec *tt_job_range(const tt_job_info *info, size_t index) {
  for (size_t i = 0; i < info->ranges.count; i++)
    if ((size_t)info->ranges.items[i].problem == index) return &info->ranges.items[i];
  return NULL;
}
