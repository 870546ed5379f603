/* Compiling a job's variants into the cache, with no GPU. */
#ifndef TT_TUNE_PRECOMPILE_H
#define TT_TUNE_PRECOMPILE_H

#include "tune/job.h"

/* Gives {compiled, cached, failed, variants, failures, warnings}. The counts are of the candidates' distinct variants;
 * those of the reference and the baselines are compiled too, and count only if they fail. */
json_t *tt_precompile(tt_job *job, const json_t *flags, tt_error *err);

#endif
