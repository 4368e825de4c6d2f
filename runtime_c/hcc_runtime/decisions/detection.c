/* The public functions of a detector. The network scores every hop, and a peak of that score is an answer. Nothing in a
 * listener overflows, so it never needs another reset. */

#include "stages/levels.h"

#define HCC_HAS_REST 1

#if HCC_STANDALONE
enum { HCC_THRESHOLD = 40, HCC_PATIENCE = 3, HCC_PAUSE = 5, HCC_HOLD = 6, HCC_TOP_SCORE = 100, HCC_SCORE_BITS = 7 };
#define HCC_REST_LAG 4u
#define HCC_REST_LEAST UINT32_C(500)
#define HCC_REST_HANGOVER UINT32_C(90)
typedef struct {
    uint16_t is_due;
    int16_t means[138];
} hcc_stream_t;
typedef struct {
    uint32_t activity, floor, awake, oldest;
    int32_t earlier[HCC_REST_LAG][HCC_N_CHANNELS];
    uint16_t peak_class, held_class;
    uint8_t threshold, score, peak_score, patience, pause, hold;
    hcc_stream_t stream;
} hcc_listener_t;
int hcc_buffer_sample(hcc_stream_t *stream, const hcc_sample_t *sample);
void hcc_add_frame(hcc_stream_t *stream, const hcc_sample_t *sample);
void hcc_drop_frame(hcc_stream_t *stream);
#endif

#if HCC_HAS_REST
#define HCC_LARGEST_CHANGE 65535 /* of a level, so that a frame's activity fits 31 bits */
#define HCC_FLOOR_FALL_SHIFT 3
#define HCC_FLOOR_RISE_SHIFT 7

/* A frame's activity is the sum of its levels' absolute changes, each over HCC_REST_LAG samples. */
static HCC_INLINE void hcc_add_activity(hcc_listener_t *listener, const hcc_sample_t *sample)
{
    /* volatile, or the compiler calls memcpy */
    volatile int32_t *const earlier = listener->earlier[listener->oldest++ % HCC_REST_LAG];
    hcc_level_t levels[HCC_N_CHANNELS];
    hcc_levels(sample, levels);
    for (unsigned channel = 0; channel < HCC_N_CHANNELS; channel++) {
        uint32_t change = hcc_magnitude(levels[channel] - earlier[channel]);
#if HCC_HAS_WIDE_LEVELS
        change = change < HCC_LARGEST_CHANGE ? change : HCC_LARGEST_CHANGE;
#endif
        listener->activity += change;
        earlier[channel] = levels[channel];
    }
}

/* Ends a frame. Activity well above the noise floor wakes the network. The floor falls quickly and rises slowly. */
static HCC_INLINE int hcc_is_awake(hcc_listener_t *listener)
{
    const uint32_t activity = listener->activity, noise = listener->floor;
    listener->activity = 0;
    if (noise == 0) {
        listener->floor = activity;
    } else if (activity < noise) {
        listener->floor = noise - ((noise - activity) >> HCC_FLOOR_FALL_SHIFT) - 1;
    } else {
        listener->floor = noise + (noise >> HCC_FLOOR_RISE_SHIFT) + 1;
    }
    if (activity > HCC_REST_LEAST && activity > noise + noise / 2) {
        listener->awake = HCC_REST_HANGOVER;
    } else if (listener->awake != 0) {
        listener->awake--;
    }
    return listener->awake != 0;
}
#endif

/* A peak is answered once HCC_PATIENCE hops have not beaten it. Then no class counts for HCC_PAUSE hops, and the
 * answered one not until it has stopped leading for HCC_HOLD. */
static HCC_INLINE int hcc_pick_peak(hcc_listener_t *listener, unsigned index, unsigned score)
{
    const int is_held = listener->hold != 0 && score != 0 && index == listener->held_class;
    if (is_held) {
        listener->hold = HCC_HOLD;
    } else if (listener->hold != 0) {
        listener->hold--;
    }
    if (listener->pause != 0) {
        listener->pause--;
    } else if (!is_held && score >= listener->threshold && score > listener->peak_score) {
        listener->peak_class = (uint16_t)index;
        listener->peak_score = (uint8_t)score;
        listener->patience = HCC_PATIENCE;
    } else if (listener->peak_score != 0 && --listener->patience == 0) {
        listener->score = listener->peak_score;
        listener->peak_score = 0;
        listener->held_class = listener->peak_class;
        listener->hold = HCC_HOLD;
        listener->pause = HCC_PAUSE;
        return listener->peak_class;
    }
    return HCC_PENDING;
}

static HCC_NOINLINE int hcc_end_hop(hcc_listener_t *listener)
{
    listener->stream.is_due = 0;
    const unsigned scored = hcc_classify(listener->stream.means);
    HCC_OBSERVE((int32_t)scored);
    return hcc_pick_peak(listener, scored >> HCC_SCORE_BITS, scored % (1u << HCC_SCORE_BITS));
}

static HCC_NOINLINE int hcc_end_frame(hcc_listener_t *listener, const hcc_sample_t *sample)
{
#if HCC_HAS_REST
    if (!hcc_is_awake(listener)) {
        hcc_drop_frame(&listener->stream);
        return HCC_PENDING;
    }
#endif
    hcc_add_frame(&listener->stream, sample);
    return listener->stream.is_due ? hcc_end_hop(listener) : HCC_PENDING;
}

void hcc_listen_reset(hcc_listener_t *listener)
{
    hcc_clear(listener, sizeof *listener);
    listener->threshold = HCC_THRESHOLD;
#if HCC_HAS_REST
    listener->awake = HCC_REST_HANGOVER;
#endif
}

int hcc_listen(hcc_listener_t *listener, const hcc_sample_t *sample)
{
#if HCC_HAS_REST
    hcc_add_activity(listener, sample);
#endif
    return hcc_buffer_sample(&listener->stream, sample) ? hcc_end_frame(listener, sample) : HCC_PENDING;
}

int hcc_listen_score(const hcc_listener_t *listener)
{
    return listener->score;
}

void hcc_listen_threshold(hcc_listener_t *listener, int score)
{
    listener->threshold = (uint8_t)hcc_clamp(score, 0, HCC_TOP_SCORE + 1);
}
