/* Confidence: how often held-out answers with a margin like the latest were right. */

#include "hcc.h"

#if HCC_STANDALONE
#define HCC_N_THRESHOLDS 15u
extern const uint32_t hcc_confidence_thresholds[];
extern const uint8_t hcc_confidence_levels[];
typedef struct {
    uint32_t margin;
    uint8_t has_margin;
} hcc_stream_t;
#endif

int hcc_confidence(const hcc_stream_t *stream)
{
    unsigned level = 0;
    if (!stream->has_margin) {
        return 0;
    }
    while (level < HCC_N_THRESHOLDS && stream->margin >= HCC_READ(hcc_confidence_thresholds[level])) {
        level++;
    }
    return HCC_READ(hcc_confidence_levels[level]);
}
