/* Each channel's exponential moving average, from frames that are not negative. */

#include "stages/stream.h"

#if HCC_STANDALONE
#define HCC_MEAN_SHIFT 1
typedef struct {
    uint16_t is_due;
    int16_t means[138];
} hcc_stream_t;
#endif

static HCC_INLINE void hcc_update_means(int16_t *means, const int16_t *frame)
{
    for (unsigned i = 0; i < HCC_N_SIGNAL_FEATURES; i++) {
        means[i] = (int16_t)(means[i] + ((frame[i] - means[i]) >> HCC_MEAN_SHIFT));
    }
}

static HCC_INLINE void hcc_pool_frame(hcc_stream_t *stream, const int16_t *frame)
{
    hcc_update_means(stream->means, frame);
    stream->is_due = 1;
}
