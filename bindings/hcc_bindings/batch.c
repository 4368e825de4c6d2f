/* Loops over rows, so that Python crosses into C once a batch. HCCBATCH_NAME(x) and HCCBATCH_MACRO(x) add the model's prefix. */

#include <stddef.h>
#include <stdint.h>

static uint32_t hccbatch_digest;
static uint32_t hccbatch_scores;

#include "model.c"

#define HCCBATCH_WIDTH ((size_t)HCCBATCH_MACRO(N_FEATURES))

void hccbatch_describe(uint32_t *facts)
{
    facts[0] = HCCBATCH_MACRO(N_FEATURES);
    facts[1] = HCCBATCH_MACRO(N_CLASSES);
    facts[2] = HCCBATCH_MACRO(MODEL_HASH);
}

void hccbatch_run(int (*function)(const void *), const char *rows, size_t row_bytes, size_t count, int32_t *answers)
{
    for (size_t i = 0; i < count; i++) {
        answers[i] = function(rows + i * row_bytes);
    }
}

void hccbatch_run_with_output(int (*function)(const float *, void *), const float *rows, size_t count, int32_t *answers,
                           char *outputs, size_t output_bytes)
{
    for (size_t i = 0; i < count; i++) {
        answers[i] = function(rows + i * HCCBATCH_WIDTH, outputs + i * output_bytes);
    }
}

void hccbatch_observe(const float *rows, size_t count, uint32_t *digests, uint32_t *scores)
{
    for (size_t i = 0; i < count; i++) {
        hccbatch_digest = hccbatch_scores = 0;
        HCCBATCH_NAME(predict)(rows + i * HCCBATCH_WIDTH);
        digests[i] = hccbatch_digest;
        scores[i] = hccbatch_scores;
    }
}
