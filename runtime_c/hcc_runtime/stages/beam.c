/* Follow the cheapest paths down a tree, and score the classes that they reach.
 *
 * Ids under HCC_N_CLASSES are classes; routers follow, parents first, and then clusters of classes. */

#include "argmax.h"
#include "layer.h"

#define HCC_HAS_CLUSTERS 1
#define HCC_HAS_FINE_SCORES 1
#define HCC_HAS_ONE_ROUTER 0
#define HCC_HAS_ONE_VS_REST 1
#define HCC_HAS_PATH_COSTS 1
#define HCC_HAS_SLOTS_GO_ROUND 1

#if HCC_STANDALONE
#define HCC_BEAM_WIDTH 4u
#define HCC_KEPT_CHILDREN 3u
#define HCC_N_ROUTERS 5u
#define HCC_RIVALS 2u
#define HCC_N_LEAVES 8u
#define HCC_SLOT_STEP 2u
#define HCC_N_FINALISTS 8u
typedef uint8_t hcc_beam_id_t;
extern const hcc_layer_t hcc_router_layer, hcc_class_layer, hcc_fine_layer;
extern const uint8_t hcc_beam_starts[], hcc_beam_children[], hcc_beam_parents[];
#endif

/* A path's classes take slots in turn, starting HCC_SLOT_STEP after the last path's and going round past this many.
 * Each slot keeps its best. That is a top-k in constant time, which seldom loses a class (Chern and others, 2022). */
#define HCC_MOST_FINALISTS 32

typedef struct {
    uint32_t cost;
    unsigned id;
} hcc_path_t;

typedef struct {
    int32_t score; /* INT32_MIN while the slot is empty */
    unsigned index;
} hcc_finalist_t;

#if HCC_HAS_PATH_COSTS
/* Adds to a list of at most `room` paths, the cheapest first, behind any equals. Returns the new count. */
static HCC_INLINE unsigned hcc_beam_insert(hcc_path_t *list, unsigned count, unsigned room, uint32_t cost, unsigned id)
{
    if (count < room) {
        count++;
    } else if (cost >= list[room - 1].cost) {
        return count;
    }
    hcc_path_t *slot = &list[count - 1];
    for (; room > 1 && slot != list && slot[-1].cost > cost; slot--) {
        slot->cost = slot[-1].cost;
        slot->id = slot[-1].id;
    }
    slot->cost = cost;
    slot->id = id;
    return count;
}
#endif

#if HCC_HAS_ONE_ROUTER
/* Of each run of HCC_RIVALS children of the root, which training has made unlike each other, only the best may start a
 * path. This gives each run's best score and child. The first child scores zero, and needs no hyperplane. */
static HCC_NOINLINE void hcc_beam_select(int32_t *scores, uint16_t *leaders, const void *prepared)
{
    const unsigned last = hcc_router_layer.n_outputs;
    unsigned child = 0, leader = 0;
    int32_t best = 0;
    for (unsigned run = 0; run <= last / HCC_RIVALS; run++) {
        const unsigned run_last = run == last / HCC_RIVALS ? last : (run + 1) * HCC_RIVALS - 1;
        while (child != run_last) {
            const int32_t score = hcc_layer_score(&hcc_router_layer, child++, prepared);
            HCC_OBSERVE(score);
            if (score > best) {
                best = score;
                leader = child;
            }
        }
        scores[run] = best;
        leaders[run] = (uint16_t)leader;
        best = INT32_MIN;
    }
}

/* In a tournament tree, node i holds the higher score of the nodes 2i and 2i + 1. The leaves are the runs' scores. */
static HCC_INLINE void hcc_beam_play(int32_t *tournament, unsigned node)
{
    const int32_t first = tournament[2 * node], second = tournament[2 * node + 1];
    tournament[node] = first > second ? first : second;
}

/* Takes the winner out, and returns its run. The first of equals wins. */
static HCC_NOINLINE unsigned hcc_beam_take(int32_t *tournament)
{
    const int32_t best = tournament[1];
    unsigned leaf = 1;
    while (leaf < HCC_N_LEAVES) {
        leaf = 2 * leaf + (tournament[2 * leaf] != best);
    }
    tournament[leaf] = INT32_MIN;
    for (unsigned node = leaf / 2; node != 0; node /= 2) {
        hcc_beam_play(tournament, node);
    }
    return leaf - HCC_N_LEAVES;
}

static HCC_INLINE unsigned hcc_beam_rank(hcc_path_t *paths, const void *prepared)
{
    const unsigned n_runs = hcc_router_layer.n_outputs / HCC_RIVALS + 1;
    int32_t tournament[2 * HCC_N_LEAVES];
    uint16_t leaders[HCC_N_LEAVES];
    hcc_beam_select(tournament + HCC_N_LEAVES, leaders, prepared);
    for (unsigned run = n_runs; run < HCC_N_LEAVES; run++) {
        tournament[HCC_N_LEAVES + run] = INT32_MIN;
    }
    for (unsigned node = HCC_N_LEAVES - 1; node != 0; node--) {
        hcc_beam_play(tournament, node);
    }
    for (unsigned i = 0; i < HCC_BEAM_WIDTH; i++) {
        paths[i].id = HCC_READ(hcc_beam_children[leaders[hcc_beam_take(tournament)]]);
    }
    return HCC_BEAM_WIDTH;
}
#elif HCC_HAS_ONE_VS_REST
/* A one-vs-rest score says by itself how likely the class is below that child, so it is the path's whole cost. Level by
 * level, the routers in `paths` give way to their children, and the best stay. */
static HCC_NOINLINE unsigned hcc_beam_descend(hcc_path_t *paths, const void *prepared)
{
    unsigned routers[HCC_BEAM_WIDTH], n_routers = 1, count = 0;
    routers[0] = 0;
    do {
        for (unsigned i = 0; i < n_routers; i++) {
            const unsigned end = HCC_READ(hcc_beam_starts[routers[i] + 1]);
            unsigned entry = HCC_READ(hcc_beam_starts[routers[i]]);
            do {
                const int32_t score = hcc_layer_score(&hcc_router_layer, entry, prepared);
                const uint32_t cost = (uint32_t)INT32_MAX - (uint32_t)score;
                HCC_OBSERVE(score);
                count = hcc_beam_insert(paths, count, HCC_BEAM_WIDTH, cost, HCC_READ(hcc_beam_children[entry]));
            } while (++entry != end);
        }
        n_routers = 0;
        for (unsigned i = 0; i < count && i < HCC_BEAM_WIDTH; i++) {
            const unsigned id = paths[i].id;
            if (id - HCC_N_CLASSES < HCC_N_ROUTERS) {
                routers[n_routers++] = id - HCC_N_CLASSES;
            } else {
                paths[i - n_routers].cost = paths[i].cost;
                paths[i - n_routers].id = id;
            }
        }
        count -= n_routers;
    } while (n_routers != 0);
    return count;
}
#else
static HCC_INLINE uint32_t hcc_beam_add(uint32_t cost, uint32_t more)
{
    return cost + more < cost ? UINT32_MAX : cost + more;
}

/* Moves `path`, one of `paths`, from its router to the best child, and adds paths for the others, which wait: this is
 * best-bin-first search (Beis and Lowe, 1997). A turn costs what its child's score falls short of the best child's. */
static HCC_NOINLINE unsigned hcc_beam_route(hcc_path_t *paths, unsigned count, hcc_path_t *path, const void *prepared)
{
    const unsigned router = path->id - HCC_N_CLASSES, end = HCC_READ(hcc_beam_starts[router + 1]);
    const uint32_t zero = INT32_MAX, so_far = path->cost;
    hcc_path_t children[HCC_KEPT_CHILDREN]; /* each with a cost of `zero` less its score */
    unsigned entry = HCC_READ(hcc_beam_starts[router]);
    unsigned hyperplane = entry - router, kept = 1;

    children[0].cost = zero; /* the first child scores zero, and needs no hyperplane */
    children[0].id = HCC_READ(hcc_beam_children[entry]);
    entry++;
    do {
        const int32_t score = hcc_layer_score(&hcc_router_layer, hyperplane++, prepared);
        const unsigned id = HCC_READ(hcc_beam_children[entry]);
        HCC_OBSERVE(score);
        kept = hcc_beam_insert(children, kept, HCC_KEPT_CHILDREN, zero - (uint32_t)score, id);
    } while (++entry != end);
    path->id = children[0].id;
    for (unsigned i = 1; i < kept; i++) {
        const uint32_t cost = hcc_beam_add(so_far, children[i].cost - children[0].cost);
        count = hcc_beam_insert(paths, count, HCC_BEAM_WIDTH, cost, children[i].id);
    }
    return count;
}

static HCC_INLINE unsigned hcc_beam_follow(hcc_path_t *paths, const void *prepared)
{
    unsigned count = 1;
    paths[0].cost = 0;
    paths[0].id = HCC_N_CLASSES;
    for (unsigned i = 0; i < count; i++) {
        while (paths[i].id - HCC_N_CLASSES < HCC_N_ROUTERS) {
            count = hcc_beam_route(paths, count, &paths[i], prepared);
        }
    }
    return count;
}
#endif

static HCC_INLINE void hcc_beam_enter(hcc_finalist_t *finalist, unsigned index, const void *prepared)
{
    const int32_t score = hcc_layer_score(&hcc_class_layer, index, prepared);
    HCC_OBSERVE(score);
    if (score > finalist->score) {
        finalist->score = score;
        finalist->index = index;
    }
}

/* Scores the classes at the end of a path. They compete for the slots from `slot` on. */
static HCC_NOINLINE void hcc_beam_score(hcc_finalist_t *finalists, unsigned slot, unsigned id, const void *prepared)
{
    hcc_finalist_t *finalist = &finalists[slot % HCC_MOST_FINALISTS];
#if HCC_HAS_CLUSTERS
    if (id >= HCC_N_CLASSES) {
        const hcc_beam_id_t *member = hcc_beam_children + HCC_READ(hcc_beam_starts[id - HCC_N_CLASSES]);
        const hcc_beam_id_t *const end = hcc_beam_children + HCC_READ(hcc_beam_starts[id - HCC_N_CLASSES + 1]);
        do {
            hcc_beam_enter(finalist++, HCC_READ(*member), prepared);
#if HCC_HAS_SLOTS_GO_ROUND
            if (finalist == finalists + HCC_MOST_FINALISTS) {
                finalist = finalists;
            }
#endif
        } while (++member != end);
        return;
    }
#endif
    hcc_beam_enter(finalist, id, prepared);
}

#if HCC_HAS_MARGINS
/* The id of the deepest node above all the finalists that score within `margin` of the winner. */
static HCC_NOINLINE unsigned hcc_beam_stop(const hcc_finalist_t *finalists, unsigned winner, int32_t best, uint32_t margin)
{
    unsigned node = HCC_READ(hcc_beam_parents[winner]);
    for (unsigned i = 0; i < HCC_N_FINALISTS; i++) {
        if (finalists[i].score != INT32_MIN && (uint32_t)best - (uint32_t)finalists[i].score < margin) {
            unsigned other = HCC_READ(hcc_beam_parents[finalists[i].index]);
            while (node != other) { /* the later of two nodes is not above the other */
                const unsigned later = node > other ? node : other;
                node = node > other ? other : node;
                other = HCC_READ(hcc_beam_parents[HCC_N_CLASSES + later]);
            }
        }
    }
    return HCC_N_CLASSES + node;
}
#endif

static HCC_INLINE unsigned hcc_beam_winner(hcc_finalist_t *finalists, const int16_t *inputs, hcc_context_t *context)
{
#if HCC_HAS_FINE_SCORES
    const void *const prepared = hcc_layer_prepare(&hcc_fine_layer, inputs + hcc_class_layer.n_inputs, context);
#else
    (void)inputs;
    (void)context;
#endif
    hcc_argmax_t state;
    hcc_argmax_init(&state);
    for (unsigned i = 0; i < HCC_N_FINALISTS; i++) {
        if (finalists[i].score == INT32_MIN) {
            continue;
        }
#if HCC_HAS_FINE_SCORES
        const int32_t rest = hcc_layer_score(&hcc_fine_layer, finalists[i].index, prepared);
        HCC_OBSERVE(rest);
        finalists[i].score += rest;
#endif
        hcc_argmax_update(&state, finalists[i].index, finalists[i].score);
    }
#if HCC_HAS_MARGINS
    context->margin = hcc_argmax_margin(&state);
    if (context->margin < context->stop_margin) {
        return hcc_beam_stop(finalists, state.index, state.best, context->stop_margin);
    }
#endif
    return state.index;
}

static HCC_INLINE unsigned hcc_beam(const int16_t *inputs, hcc_context_t *context)
{
    const void *const prepared = hcc_layer_prepare(&hcc_class_layer, inputs, context); /* it serves the router too */
    hcc_path_t paths[HCC_BEAM_WIDTH];
    hcc_finalist_t finalists[HCC_N_FINALISTS];

    for (unsigned i = 0; i < HCC_N_FINALISTS; i++) {
        finalists[i].score = INT32_MIN;
    }
#if HCC_HAS_ONE_ROUTER
    const unsigned count = hcc_beam_rank(paths, prepared);
#elif HCC_HAS_ONE_VS_REST
    const unsigned count = hcc_beam_descend(paths, prepared);
#else
    const unsigned count = hcc_beam_follow(paths, prepared);
#endif
    for (unsigned i = 0; i < count; i++) {
        hcc_beam_score(finalists, i * HCC_SLOT_STEP, paths[i].id, prepared);
    }
    return hcc_beam_winner(finalists, inputs, context);
}
