/* A detector's output layer. The background has no row: its score is zero. */

#include "layer.h"

#if HCC_STANDALONE
enum { HCC_LEAD_SHIFT = 3 };
#define HCC_TOP_LEAD UINT32_C(20000)
#define HCC_LEAD_GAIN UINT32_C(328)
#endif

#define HCC_TOP_SCORE 100
#define HCC_SCORE_BITS 7

/* Gives the best class, above HCC_SCORE_BITS that hold its lead over all others and over the background. That score
 * runs from 0, where the background leads, to HCC_TOP_SCORE. */
static HCC_INLINE unsigned hcc_event_scores(const hcc_layer_t *layer, const int16_t *inputs, hcc_context_t *context)
{
    const void *const prepared = hcc_layer_prepare(layer, inputs, context);
    int32_t best = 0, runner_up = 0;
    unsigned index = 0;
    for (unsigned i = 0; i < layer->n_outputs; i++) {
        const int32_t score = hcc_layer_score(layer, i, prepared);
        HCC_OBSERVE(score);
        if (score > best) {
            runner_up = best;
            best = score;
            index = i;
        } else if (score > runner_up) {
            runner_up = score;
        }
    }
    const uint32_t lead = (uint32_t)(best - runner_up) >> HCC_LEAD_SHIFT;
    return index << HCC_SCORE_BITS | (lead < HCC_TOP_LEAD ? (unsigned)(lead * HCC_LEAD_GAIN >> 16) : HCC_TOP_SCORE);
}
