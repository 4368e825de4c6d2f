/* Log-mel frames. A frame holds how far each band lies below the loudness, and then the loudness, from 0 to 255. */

#include "kernels/hartley.h"
#include "stages/levels.h"

#define HCC_HAS_MIXING 1
#define HCC_HAS_OVERLAP 0

#if HCC_STANDALONE
enum { HCC_N_BANDS = 16, HCC_FRAME_STEP = 256, HCC_DECIMATION = 2, HCC_MIX_SHIFT = 2, HCC_BAND_RANGE = 112 };
typedef struct {
    uint32_t position, peak, mixed;
    int32_t previous, mix, buffer[256];
    hcc_level_t recent[256];
} hcc_stream_t;
extern const uint8_t hcc_band_edges[], hcc_band_slopes[], hcc_reversed_nibbles[];
#endif

#define HCC_LARGEST_DIFFERENCE 65535 /* of two levels, such that its taper fits 31 bits */
#define HCC_OCTAVE 16         /* a frame's units in a doubling of amplitude */
#define HCC_LOUDNESS_FLOOR 40 /* octaves: about the loudness of a signal one level in size */

static HCC_INLINE int32_t hcc_band_log(uint32_t value)
{
    return (int32_t)((uint32_t)hcc_log2(value + 1) / (HCC_LOG_ONE / HCC_OCTAVE));
}

/* Pre-emphasis by a first difference, and a squared parabola, which is close to a Hann window. */
static HCC_INLINE int32_t hcc_tapered(int32_t difference, uint32_t time)
{
#if HCC_HAS_WIDE_LEVELS
    difference = hcc_clamp(difference, -HCC_LARGEST_DIFFERENCE, HCC_LARGEST_DIFFERENCE);
#endif
    const uint32_t parabola = time * (HCC_FRAME - time);
    return difference * (int32_t)(parabola * parabola >> 14);
}

#if HCC_HAS_OVERLAP
/* Fills the buffer from the levels, in bit-reversed order, and returns its peak. */
static HCC_NOINLINE uint32_t hcc_taper(const hcc_level_t *recent, int32_t *buffer)
{
    uint32_t peak = 1, time = 0;
    int32_t previous = 0;
    do {
        int32_t *const column = buffer + HCC_READ(hcc_reversed_nibbles[time / 16]);
        const uint8_t *row = hcc_reversed_nibbles;
        do {
            const int32_t level = recent[time], value = hcc_tapered(level - previous, time);
            previous = level;
            peak |= hcc_magnitude(value);
            column[16 * HCC_READ(*row)] = value;
            row++;
        } while (++time % 16 != 0);
    } while (time != HCC_FRAME);
    return peak;
}
#endif

/* Sums the spectrum's magnitudes in triangular bands, and returns their total. Each band's sum takes the place of its
 * lowest bin. */
static HCC_NOINLINE uint32_t hcc_sum_bands(int32_t *spectrum)
{
    uint32_t total = 0, falling = 0;
    for (unsigned edge = HCC_N_BANDS + 1; edge-- != 0;) {
        int32_t *const lowest = spectrum + HCC_READ(hcc_band_edges[edge]);
        const int32_t *bin = spectrum + HCC_READ(hcc_band_edges[edge + 1]);
        const int32_t *mirror = spectrum + HCC_FRAME - HCC_READ(hcc_band_edges[edge + 1]);
        uint32_t sum = 0, moment = 0;
        do {
            const uint32_t one = hcc_magnitude(*--bin), other = hcc_magnitude(*++mirror);
            moment += sum;
            sum += one > other ? one + other / 2 : other + one / 2; /* near their hypotenuse */
        } while (bin != lowest);
        const uint32_t rising = moment * HCC_READ(hcc_band_slopes[edge]);
        *lowest = (int32_t)(rising + falling);
        falling = 256 * sum - rising;
        total += 256 * sum;
    }
    return total;
}

/* Makes room for the next frame. */
static HCC_INLINE void hcc_drop_frame(hcc_stream_t *stream)
{
#if HCC_HAS_OVERLAP
    for (unsigned i = 0; i < HCC_FRAME - HCC_FRAME_STEP; i++) { /* volatile, or the compiler calls memmove */
        ((volatile hcc_level_t *)stream->recent)[i] = stream->recent[HCC_FRAME_STEP + i];
    }
    stream->position = HCC_FRAME - HCC_FRAME_STEP;
#else
    stream->peak = 0;
#endif
}

static HCC_NOINLINE void hcc_log_mel(hcc_stream_t *stream, int16_t *frame)
{
#if HCC_HAS_OVERLAP
    int32_t buffer[HCC_FRAME];
    uint32_t peak = hcc_taper(stream->recent, buffer);
#else
    int32_t *const buffer = stream->buffer;
    uint32_t peak = stream->peak | 1;
#endif
    hcc_drop_frame(stream);
    int32_t bits = 30, gain = 1;
    for (; peak >> 29 == 0; peak *= 2) {
        bits--;
        gain *= 2;
    }
    hcc_hartley(buffer, gain);

    const int32_t level = hcc_band_log(hcc_sum_bands(buffer));
    for (unsigned band = 0; band < HCC_N_BANDS; band++) {
        const uint32_t sum = (uint32_t)buffer[HCC_READ(hcc_band_edges[band])];
        frame[band] = (int16_t)hcc_clamp(level - hcc_band_log(sum), 0, HCC_BAND_RANGE);
    }
    frame[HCC_N_BANDS] = (int16_t)hcc_clamp(level + (bits - HCC_LOUDNESS_FLOOR) * HCC_OCTAVE, 0, UINT8_MAX);
}

/* Takes a sample, and returns whether it has filled the buffer. */
static HCC_INLINE int hcc_buffer_sample(hcc_stream_t *stream, const hcc_sample_t *sample)
{
    hcc_level_t levels[HCC_N_CHANNELS];
    hcc_levels(sample, levels);
#if HCC_HAS_MIXING
    for (unsigned channel = 0; channel < HCC_N_CHANNELS; channel++) {
        stream->mix += levels[channel];
    }
    if (++stream->mixed != HCC_DECIMATION) {
        return 0;
    }
    const int32_t level = stream->mix >> HCC_MIX_SHIFT;
    stream->mix = 0;
    stream->mixed = 0;
#else
    const int32_t level = levels[0];
#endif
    const uint32_t time = stream->position;
#if HCC_HAS_OVERLAP
    stream->position = time + 1;
    stream->recent[time] = (hcc_level_t)level;
#else
    stream->position = time == HCC_FRAME_STEP - 1 ? 0 : time + 1;
    if (time >= HCC_FRAME) {
        return 0;
    }
    const int32_t value = hcc_tapered(level - stream->previous, time);
    const unsigned column = HCC_READ(hcc_reversed_nibbles[time / 16]);
    const unsigned row = HCC_READ(hcc_reversed_nibbles[time % 16]);
    stream->buffer[16 * row + column] = value;
    stream->peak |= hcc_magnitude(value);
    stream->previous = level;
#endif
    return time == HCC_FRAME - 1;
}
