/* Loops over samples, so that Python crosses into C once a recording. HCCBATCH_NAME(x) and HCCBATCH_MACRO(x) add the
 * model's prefix. */

#include <stddef.h>
#include <stdint.h>

static uint32_t hccbatch_digest;
static uint32_t hccbatch_scores;

#include "model.c"

typedef HCCBATCH_NAME(sample_t) hccbatch_sample_t;

void hccbatch_describe(uint32_t *facts)
{
    facts[0] = HCCBATCH_MACRO(N_CHANNELS);
    facts[1] = HCCBATCH_MACRO(N_CLASSES);
    facts[2] = HCCBATCH_MACRO(MODEL_HASH);
    facts[3] = HCCBATCH_MACRO(WINDOW);
    facts[4] = HCCBATCH_MACRO(HOP);
    facts[5] = sizeof(hccbatch_sample_t);
    facts[6] = (hccbatch_sample_t)0.5 > 0;
    facts[7] = sizeof(HCCBATCH_NAME(stream_t));
}

void hccbatch_push(int (*push)(void *, const void *), void *state, const hccbatch_sample_t *samples, size_t count,
                   int32_t *answers, uint32_t *digests)
{
    for (size_t i = 0; i < count; i++) {
        hccbatch_digest = hccbatch_scores = 0;
        answers[i] = push(state, samples + i * HCCBATCH_MACRO(N_CHANNELS));
        digests[i] = hccbatch_digest;
    }
}

/* Stops at the first answer, and returns how many samples it has fed. */
size_t hccbatch_listen(int (*listen)(void *, const void *), void *state, const hccbatch_sample_t *samples, size_t count,
                       int *answer)
{
    size_t fed = 0;
    do {
        *answer = listen(state, samples + fed * HCCBATCH_MACRO(N_CHANNELS));
    } while (++fed < count && *answer == HCCBATCH_MACRO(PENDING));
    return fed;
}

void hccbatch_finish(int (*finish)(void *), void *state, int32_t *answer, uint32_t *digest)
{
    hccbatch_digest = hccbatch_scores = 0;
    *answer = finish(state);
    *digest = hccbatch_digest;
}
