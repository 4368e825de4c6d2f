/* A decision tree leads to a short list of hyperplanes, and the highest-scoring one gives the class. A leaf's code is
 * the start of its list: the number of entries, and then the entries. */

#include "argmax.h"
#include "layer.h"
#include "trees/walk.h"

#if HCC_STANDALONE
extern const uint8_t hcc_shortlists[], hcc_hyperplane_classes[];
#endif

/* Apart, so that the walk has the registers to itself. */
static HCC_NOINLINE unsigned hcc_shortlist_start(const int16_t *inputs)
{
    return hcc_tree_leaf(hcc_forest_nodes, inputs, HCC_INPUTS);
}

static HCC_INLINE unsigned hcc_tree_shortlist(const hcc_layer_t *layer, const int16_t *inputs, hcc_context_t *context)
{
    const uint8_t *entry = hcc_shortlists + hcc_shortlist_start(inputs);
    const uint8_t *const last = entry + HCC_READ(*entry);
    const void *const prepared = hcc_layer_prepare(layer, inputs, context);
    hcc_argmax_t state;
    hcc_argmax_init(&state);
    do {
        entry++;
        const unsigned hyperplane = HCC_READ(*entry);
        const int32_t score = hcc_layer_score(layer, hyperplane, prepared);
        HCC_OBSERVE(score);
#if HCC_HAS_MARGINS
        hcc_argmax_update(&state, HCC_READ(hcc_hyperplane_classes[hyperplane]), score);
#else
        hcc_argmax_update(&state, hyperplane, score);
#endif
    } while (entry != last);
#if HCC_HAS_MARGINS
    context->margin = hcc_argmax_margin(&state);
    return state.index;
#else
    return HCC_READ(hcc_hyperplane_classes[state.index]);
#endif
}
