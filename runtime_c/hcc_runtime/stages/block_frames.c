/* A frame for each block of samples: each channel's sum, and then the logarithm of each one's motion, which is the sum
 * of its absolute changes. */

#include "stages/levels.h"

#if HCC_STANDALONE
#define HCC_BLOCK_LENGTH UINT32_C(4)
typedef struct {
    uint32_t summed, has_previous, motion[6];
    int32_t previous[6], sums[6];
} hcc_stream_t;
extern const uint8_t hcc_sum_shifts[], hcc_is_relative[];
#endif

#define HCC_MOTION_OCTAVE 256 /* a frame's units in a doubling of motion */

static HCC_INLINE void hcc_sum_levels(hcc_stream_t *stream, const hcc_level_t *levels)
{
    volatile int32_t *const previous = stream->previous; /* volatile, or the compiler calls memcpy */
    for (unsigned channel = 0; channel < HCC_N_CHANNELS; channel++) {
        const int32_t level = levels[channel];
        const int32_t change = stream->has_previous ? level - previous[channel] : 0;
        previous[channel] = level;
        stream->sums[channel] += HCC_READ(hcc_is_relative[channel]) ? change : level;
        stream->motion[channel] += hcc_magnitude(change);
    }
    stream->has_previous = 1;
}

/* Takes a sample, and returns whether it has filled the block. */
static HCC_INLINE int hcc_buffer_sample(hcc_stream_t *stream, const hcc_sample_t *sample)
{
    hcc_level_t levels[HCC_N_CHANNELS];
    hcc_levels(sample, levels);
    hcc_sum_levels(stream, levels);
    return ++stream->summed == HCC_BLOCK_LENGTH;
}

/* Makes room for the next frame. */
static void hcc_drop_frame(hcc_stream_t *stream)
{
    for (unsigned channel = 0; channel < HCC_N_CHANNELS; channel++) { /* volatile, or the compiler calls memset */
        ((volatile int32_t *)stream->sums)[channel] = 0;
        ((volatile uint32_t *)stream->motion)[channel] = 0;
    }
    stream->summed = 0;
}

static HCC_INLINE void hcc_block_frame(hcc_stream_t *stream, int16_t *frame)
{
    for (unsigned channel = 0; channel < HCC_N_CHANNELS; channel++) {
        const int32_t sum = stream->sums[channel] >> HCC_READ(hcc_sum_shifts[channel]);
        const uint32_t motion = (uint32_t)hcc_log2(stream->motion[channel] + 1);
        frame[channel] = (int16_t)hcc_clamp(sum, -HCC_ACTIVATION_LIMIT, HCC_ACTIVATION_LIMIT);
        frame[HCC_N_CHANNELS + channel] = (int16_t)(motion / (HCC_LOG_ONE / HCC_MOTION_OCTAVE));
    }
    hcc_drop_frame(stream);
}
