/* Endpoint detection with two thresholds (Rabiner and Sambur, 1975), above a tracked background. A block's activity is
 * the sum, over the channels, of its peak-to-peak range. No samples are stored: the stream takes every one, and is
 * reset after each block that starts no event. */

#include "stages/levels.h"

#define HCC_HAS_LATEST_EXAMPLE 1
#define HCC_HAS_LATEST_MARGIN 1

#if HCC_STANDALONE
#define HCC_ONSET_BLOCK 128u
#define HCC_ONSET_LOW UINT32_C(200)
#define HCC_ONSET_HIGH UINT32_C(800)
#define HCC_ONSET_PAUSE 10u
#define HCC_ONSET_SHORTEST 3u
#define HCC_ONSET_LONGEST 200u
#define HCC_ONSET_NO_EVENT 0
typedef struct {
    int latest;
    uint32_t margin;
    uint8_t has_margin;
} hcc_stream_t;
typedef struct {
    hcc_stream_t stream;
    int32_t least[HCC_N_CHANNELS], most[HCC_N_CHANNELS];
    uint32_t background;
    uint16_t filled, length, active_length;
    int16_t answer;
} hcc_listener_t;
void hcc_all_levels(const hcc_sample_t *sample, hcc_level_t *levels);
void hcc_reset(hcc_stream_t *stream);
int hcc_push(hcc_stream_t *stream, const hcc_sample_t *sample);
int hcc_finish(hcc_stream_t *stream);
#endif

/* What `answer` holds until the event is classified. */
#define HCC_ONSET_WEAK (-4)
#define HCC_ONSET_STRONG (-5)

static void hcc_await_event(hcc_listener_t *listener)
{
#if HCC_HAS_LATEST_MARGIN
    const uint32_t margin = listener->stream.margin; /* the caller may yet ask for the confidence */
    const uint8_t has_margin = listener->stream.has_margin;
#endif
#if HCC_HAS_LATEST_EXAMPLE
    /* A reset of all but the latest example, which the caller may yet teach. Volatile, or the compiler calls memset. */
    for (size_t i = 0; i < sizeof listener->stream; i++) {
        if (i - offsetof(hcc_stream_t, latest) >= sizeof listener->stream.latest) {
            ((volatile unsigned char *)&listener->stream)[i] = 0;
        }
    }
#else
    hcc_reset(&listener->stream);
#endif
#if HCC_HAS_LATEST_MARGIN
    listener->stream.margin = margin;
    listener->stream.has_margin = has_margin;
#endif
    listener->length = listener->active_length = 0;
    listener->answer = HCC_ONSET_WEAK;
}

/* The background rises by a 64th a block, and falls by a quarter of the difference: it stays near the quiet blocks. */
static void hcc_end_block(hcc_listener_t *listener)
{
    uint32_t activity = 0, background;
    for (unsigned channel = 0; channel < HCC_N_CHANNELS; channel++) {
        activity += (uint32_t)(listener->most[channel] - listener->least[channel]);
    }
    background = listener->background == UINT32_MAX ? activity : listener->background;
    listener->background = activity > background ? background + background / 64 + 1
                                                 : background - (background - activity + 3) / 4;
    listener->length++;
    if (activity > HCC_ONSET_LOW && (activity - HCC_ONSET_LOW) / 2 > background) {
        const int is_strong = activity > HCC_ONSET_HIGH && (activity - HCC_ONSET_HIGH) / 4 > background;
        listener->active_length = listener->length;
        if (is_strong || listener->answer != HCC_ONSET_WEAK) {
            listener->answer = HCC_ONSET_STRONG;
        }
    }
}

void hcc_listen_reset(hcc_listener_t *listener)
{
#if HCC_HAS_LATEST_EXAMPLE
    hcc_reset(&listener->stream);
#endif
#if HCC_HAS_LATEST_MARGIN
    listener->stream.margin = listener->stream.has_margin = 0;
#endif
    hcc_await_event(listener);
    listener->background = UINT32_MAX;
    listener->filled = 0;
}

int hcc_listen(hcc_listener_t *listener, const hcc_sample_t *sample)
{
    hcc_level_t levels[HCC_N_CHANNELS];
    unsigned quiet;
    int answer = HCC_PENDING;
    hcc_push(&listener->stream, sample);
    hcc_all_levels(sample, levels);
    for (unsigned channel = 0; channel < HCC_N_CHANNELS; channel++) {
        const int32_t level = levels[channel];
        if (listener->filled == 0 || level < listener->least[channel]) {
            listener->least[channel] = level;
        }
        if (listener->filled == 0 || level > listener->most[channel]) {
            listener->most[channel] = level;
        }
    }
    if (++listener->filled < HCC_ONSET_BLOCK) {
        return HCC_PENDING;
    }
    listener->filled = 0;
    hcc_end_block(listener);

    /* An event is classified at its first quiet block, so that the pause that confirms its end is no part of it. */
    quiet = (unsigned)listener->length - listener->active_length;
    if (listener->answer == HCC_ONSET_STRONG && (quiet != 0 || listener->length >= HCC_ONSET_LONGEST)) {
        listener->answer = (int16_t)hcc_finish(&listener->stream);
    }
    if (quiet >= (listener->answer == HCC_ONSET_WEAK ? 1 : HCC_ONSET_PAUSE) || listener->length >= HCC_ONSET_LONGEST) {
        if (listener->answer != HCC_ONSET_WEAK && listener->active_length >= HCC_ONSET_SHORTEST) {
            answer = listener->answer;
        }
        hcc_await_event(listener);
    }
    return answer == HCC_ONSET_NO_EVENT ? HCC_PENDING : answer;
}
