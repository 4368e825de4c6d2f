/* The classes' scores, to which trees that are code add their leaves. */

#include "argmax.h"

#define HCC_HAS_LEAF_PAIRS 1

#if HCC_STANDALONE
extern const uint8_t hcc_forest_biases[], hcc_forest_pairs[];
#endif

typedef struct {
    volatile int32_t scores[HCC_N_CLASSES]; /* volatile, or the compiler calls memcpy, and stacks every leaf */
} hcc_tally_t;

static HCC_INLINE void hcc_start_tally(hcc_tally_t *tally)
{
    for (unsigned i = 0; i < HCC_N_CLASSES; i++) {
        tally->scores[i] = (int32_t)HCC_READ(hcc_forest_biases[i]);
    }
}

static HCC_INLINE void hcc_add_score(hcc_tally_t *tally, unsigned index, unsigned score)
{
    tally->scores[index] = tally->scores[index] + (int32_t)score;
}

#if HCC_HAS_LEAF_PAIRS
/* A leaf is the index of its first pair. */
static HCC_NOINLINE void hcc_add_pairs(hcc_tally_t *tally, unsigned leaf)
{
    size_t at = 2 * (size_t)leaf;
    unsigned tag;
    do {
        tag = HCC_READ(hcc_forest_pairs[at]);
        hcc_add_score(tally, tag / 2, HCC_READ(hcc_forest_pairs[at + 1]));
        at += 2;
    } while (tag % 2 != 0);
}
#endif

static HCC_INLINE unsigned hcc_tally_winner(const hcc_tally_t *tally, hcc_context_t *context)
{
    hcc_argmax_t state;
    hcc_argmax_init(&state);
    for (unsigned i = 0; i < HCC_N_CLASSES; i++) {
        const int32_t score = tally->scores[i];
        HCC_OBSERVE(score);
        hcc_argmax_update(&state, i, score);
    }
#if HCC_HAS_MARGINS
    context->margin = hcc_argmax_margin(&state);
#else
    (void)context;
#endif
    return state.index;
}
