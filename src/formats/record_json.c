/* A recorded space in JSON: T4 results, or a Kernel Tuner cache. Both are a small header and one long collection. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "formats/jsontext.h"
#include "formats/recorder.h"
#include "formats/textfile.h"

typedef struct {
  tt_recorder *recorder;
  json_t *header;         /* every member but the collection */
  tt_json_cursor entries; /* at the collection; `at` is NULL if there is none */
  bool is_cache;
} document;

static json_t *read_key(tt_json_cursor *in, tt_error *err) {
  if (tt_json_peek(in) != '"') {
    tt_json_fail(in, "not valid JSON: a quoted key is expected", err);
    return NULL;
  }
  json_t *key = tt_json_next(in, err);
  if (!key || tt_json_accept(in, ':') || !tt_json_peek(in)) return key;
  json_decref(key);
  tt_json_fail(in, "not valid JSON: ':' is expected", err);
  return NULL;
}

static bool read_member(document *doc, tt_json_cursor *in, const char *key, tt_error *err) {
  const bool is_cache = strcmp(key, "cache") == 0 && tt_json_peek(in) == '{';
  if (is_cache || (strcmp(key, "results") == 0 && tt_json_peek(in) == '[')) {
    doc->entries = *in;
    doc->is_cache = is_cache;
    return tt_json_skip(in, err);
  }
  json_t *value = tt_json_next(in, err);
  return value && json_object_set_new(doc->header, key, value) == 0;
}

/* The header may come before or after the collection, so that is read second. */
static bool read_header(document *doc, tt_json_cursor *in, tt_error *err) {
  const bool is_object = tt_json_accept(in, '{');
  while (is_object && tt_json_peek(in) && !tt_json_accept(in, '}')) {
    json_t *key = read_key(in, err);
    const bool ok = key && read_member(doc, in, json_string_value(key), err);
    json_decref(key);
    if (!ok) return false;
    tt_json_accept(in, ',');
  }
  if (doc->entries.at) return !tt_json_peek(in) || tt_json_fail(in, "text after the end of the JSON object", err);
  if (json_object_get(doc->header, "ConfigurationSpace"))
    return tt_fail(err, TT_BAD_INPUT, "%s: a T1 description has no results; 'tiletune import' turns it into a job",
                   in->path);
  return tt_fail(err, TT_BAD_INPUT,
                 "%s: neither T4 results (no \"results\" list) nor a Kernel Tuner cache (no \"cache\")", in->path);
}

static double mean_of(const json_t *samples) {
  double sum = 0;
  for (size_t i = 0; i < json_array_size(samples); i++) sum += json_number_value(json_array_get(samples, i));
  return json_array_size(samples) ? sum / (double)json_array_size(samples) : NAN;
}

/* Kernel Tuner marks a failure under "__error__" or, in older caches, in place of the objective's value. */
static bool add_cache_entry(const document *doc, const json_t *entry, tt_error *err) {
  const json_t *names = json_object_get(doc->header, "tune_params_keys");
  json_t *config = json_object();
  for (size_t i = 0; i < json_array_size(names); i++) {
    const char *name = json_string_value(json_array_get(names, i));
    if (name) json_object_set(config, name, json_object_get(entry, name));
  }
  const char *keys[] = {"__error__", "time", tt_json_text(doc->header, "objective", "time")};
  tt_status status = json_is_number(json_object_get(entry, "time")) && !json_object_get(entry, "__error__")
                         ? TT_STATUS_OK
                         : TT_STATUS_LAUNCH_ERROR;
  for (size_t i = 0; i < TT_COUNT(keys); i++)
    if (tt_record_status(tt_json_text(entry, keys[i], ""), &status)) break;
  const bool ok =
      json_object_size(config) && json_object_size(config) == json_array_size(names)
          ? tt_recorder_add(doc->recorder, config, status, tt_json_real(entry, "time", NAN),
                            json_object_get(entry, "times"), err)
          : tt_fail(err, TT_BAD_INPUT, "the entry lacks the parameters that \"tune_params_keys\" must list");
  json_decref(config);
  return ok;
}

static const json_t *time_measurement(const json_t *entry) {
  const json_t *measurements = json_object_get(entry, "measurements");
  for (size_t i = 0; i < json_array_size(measurements); i++) {
    const char *name = tt_json_text(json_array_get(measurements, i), "name", "");
    if (strcasecmp(name, "time") == 0 || strcasecmp(name, "time_ms") == 0) return json_array_get(measurements, i);
  }
  return NULL;
}

static json_t *scaled(const json_t *samples, double scale) {
  json_t *out = json_array();
  for (size_t i = 0; i < json_array_size(samples); i++)
    json_array_append_new(out, json_real(json_number_value(json_array_get(samples, i)) * scale));
  return out;
}

static bool add_t4_entry(const document *doc, const json_t *entry, tt_error *err) {
  const json_t *config = json_object_get(entry, "configuration"), *time = time_measurement(entry);
  if (!json_is_object(config)) return tt_fail(err, TT_BAD_INPUT, "the result has no \"configuration\"");
  tt_status status = TT_STATUS_OK;
  const char *invalidity = tt_json_text(entry, "invalidity", "correct");
  if (!tt_record_status(invalidity, &status))
    return tt_fail(err, TT_BAD_INPUT, "'%.80s' is not an \"invalidity\" of T4", invalidity);
  tt_status_parse(tt_json_text(entry, "status", ""), &status); /* our own files give the exact one */
  if (status == TT_STATUS_OK) tt_record_status(tt_json_text(time, "value", ""), &status);

  const char *file_unit = tt_json_text(json_object_get(doc->header, "metadata"), "timeunit", "ms");
  const char *unit = *tt_json_text(time, "unit", "") ? tt_json_text(time, "unit", "") : file_unit;
  if (!(tt_record_unit_ms(file_unit) > 0 && tt_record_unit_ms(unit) > 0))
    return tt_fail(err, TT_BAD_INPUT, "'%.80s' is not a unit of time", tt_record_unit_ms(unit) > 0 ? file_unit : unit);
  json_t *samples = scaled(json_object_get(json_object_get(entry, "times"), "runtimes"), tt_record_unit_ms(file_unit));
  const json_t *value = json_object_get(time, "value");
  const double time_ms = json_is_number(value)  ? json_number_value(value) * tt_record_unit_ms(unit)
                         : json_is_array(value) ? mean_of(value) * tt_record_unit_ms(unit)
                                                : mean_of(samples);
  const bool ok = tt_recorder_add(doc->recorder, config, status, time_ms, samples, err);
  json_decref(samples);
  return ok;
}

static bool read_entry(const document *doc, tt_json_cursor *in, tt_error *err) {
  const char *start = in->at;
  json_t *entry = tt_json_next(in, err);
  if (!entry) return false;
  const bool ok = doc->is_cache ? add_cache_entry(doc, entry, err) : add_t4_entry(doc, entry, err);
  json_decref(entry);
  return ok || tt_fail_in(err, "%s:%zu", in->path, tt_line_of(in->text, start));
}

/* Kernel Tuner appends to its cache as it goes, so an interrupt leaves it open. T4 is written whole. */
static bool read_entries(document *doc, tt_error *err) {
  tt_json_cursor *in = &doc->entries;
  in->at++;
  while (!tt_json_accept(in, doc->is_cache ? '}' : ']')) {
    if (doc->is_cache && !tt_json_is_cut_off(in)) {
      json_t *key = read_key(in, err);
      if (!key) return false;
      json_decref(key);
    }
    if (tt_json_is_cut_off(in)) {
      /* A cut spoils at most the last line; an entry that swallows other entries is damage. */
      doc->recorder->record->cut_off = doc->is_cache && !strstr(in->at, "},\n");
      return doc->recorder->record->cut_off || tt_json_fail(in, "the file is cut off, or a bracket is missing", err);
    }
    if (!read_entry(doc, in, err)) return false;
    tt_json_accept(in, ',');
  }
  return true;
}

static void describe_cache(const json_t *header, json_t *about) {
  static const char *const keys[] = {"size_x", "size_y", "size_z"};
  tt_json_set_text(about, "job", tt_json_text(header, "kernel_name", NULL));
  tt_json_set_text(about, "gpu", tt_json_text(header, "device_name", NULL));
  json_t *size = json_object_get(header, "problem_size");
  for (size_t i = 0; i < TT_COUNT(keys); i++) {
    json_t *side = json_is_array(size) ? json_array_get(size, i) : i == 0 ? size : NULL;
    if (json_is_integer(side)) json_object_set(tt_json_object_at(about, "problem"), keys[i], side);
  }
}

/* These are the keys that our own T4 files add to the metadata. */
static void describe_t4(const json_t *metadata, json_t *about) {
  tt_json_set_text(about, "job", tt_json_text(metadata, "job", NULL));
  tt_json_set_text(about, "gpu", tt_json_text(metadata, "gpu", NULL));
  const char *key = NULL;
  json_t *value = NULL;
  json_object_foreach (json_object_get(metadata, "problem"), key, value)
    json_object_set_new(tt_json_object_at(about, "problem"), key, tt_json_scalar(value));
}

bool tt_record_from_json(tt_recorder *recorder, const char *path, const char *text, tt_error *err) {
  tt_json_cursor in = {path, text, text};
  document doc = {.recorder = recorder, .header = json_object()};
  const bool ok = read_header(&doc, &in, err) && read_entries(&doc, err);
  recorder->record->format = doc.is_cache ? "kernel_tuner" : "t4";
  if (doc.is_cache)
    describe_cache(doc.header, recorder->record->about);
  else
    describe_t4(json_object_get(doc.header, "metadata"), recorder->record->about);
  json_decref(doc.header);
  return ok;
}
