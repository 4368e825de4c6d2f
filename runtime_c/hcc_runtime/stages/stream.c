/* The public functions of a stream. A state of all zeros is a stream that has seen no sample. */

#include "stages/fixed_point.h"
#include "stages/stream.h"

#define HCC_HAS_REPEATED_ANSWERS 1
#define HCC_HAS_BUFFERED_FRAMES 1
#define HCC_HAS_LATEST_EXAMPLE 1
#define HCC_HAS_LATEST_MARGIN 1
#define HCC_HAS_DECISIONS 1

#if HCC_STANDALONE
#define HCC_HOPS_PER_UPDATE 2
typedef struct {
    uint32_t elapsed, repeats;
    int answer;
    int latest[1];
    uint32_t margin;
    uint8_t has_margin;
} hcc_stream_t;
int hcc_decide(const int16_t *input, unsigned index, uint32_t margin);
void hcc_embed(int *example, const int16_t *input, int answer);
int hcc_buffer_sample(hcc_stream_t *stream, const hcc_sample_t *sample);
void hcc_add_frame(hcc_stream_t *stream, const hcc_sample_t *sample);
void hcc_compute_features(const hcc_stream_t *stream, int16_t *features);
#endif

static HCC_INLINE void hcc_add_sample(hcc_stream_t *stream, const hcc_sample_t *sample)
{
#if HCC_HAS_BUFFERED_FRAMES
    if (!hcc_buffer_sample(stream, sample)) {
        return;
    }
#endif
    hcc_add_frame(stream, sample);
}

static HCC_NOINLINE int hcc_answer(hcc_stream_t *stream)
{
    int16_t features[HCC_N_SIGNAL_FEATURES];
    hcc_compute_features(stream, features);
    for (unsigned i = 0; i < HCC_N_SIGNAL_FEATURES; i++) {
        HCC_OBSERVE((int32_t)features[i]);
    }
#if HCC_HAS_LATEST_MARGIN
    const unsigned index = hcc_classify_with_margin(features, 0, &stream->margin);
#if HCC_HAS_DECISIONS
    const int answer = hcc_decide(features, index, stream->margin);
#else
    const int answer = (int)index;
#endif
    stream->has_margin = answer >= 0;
#else
    const int answer = (int)hcc_classify(features);
#endif
#if HCC_HAS_LATEST_EXAMPLE
    hcc_embed(stream->latest, features, answer);
#endif
    return answer;
}

void hcc_reset(hcc_stream_t *stream)
{
    hcc_clear(stream, sizeof *stream);
}

#if HCC_HAS_WINDOWS
int hcc_push(hcc_stream_t *stream, const hcc_sample_t *sample)
{
    hcc_add_sample(stream, sample);
    if (++stream->elapsed != HCC_WINDOW) {
        return HCC_PENDING;
    }
    stream->elapsed -= HCC_HOP; /* wraps if the hop is the longer */
#if HCC_HAS_REPEATED_ANSWERS
    if (stream->repeats == 0) {
        stream->repeats = HCC_HOPS_PER_UPDATE;
        stream->answer = hcc_answer(stream);
    }
    stream->repeats--;
    return stream->answer;
#else
    return hcc_answer(stream);
#endif
}
#else
int hcc_push(hcc_stream_t *stream, const hcc_sample_t *sample)
{
    hcc_add_sample(stream, sample);
    return HCC_PENDING;
}

int hcc_finish(hcc_stream_t *stream)
{
    return hcc_answer(stream);
}
#endif
