/* Per-channel energy normalization: each band of a log-mel frame, and its loudness, against its own recent mean. Gain,
 * a microphone's colour and steady noise cancel. All stays in logarithms, so two tables do the arithmetic. */

#include "stages/fixed_point.h"

#if HCC_STANDALONE
enum { HCC_N_BANDS = 20, HCC_BAND_RANGE = 160 };
typedef struct {
    int16_t band_means[HCC_N_BANDS + 1];
} hcc_stream_t;
extern const int16_t hcc_pcen_rises[];
extern const uint8_t hcc_pcen_outputs[];
#endif

#define HCC_PCEN_GAIN 64    /* from a frame's unit to a mean's */
#define HCC_PCEN_GAP_BITS 7 /* the tables' entries lie an eighth of an octave apart */
#define HCC_PCEN_BELOW 32   /* entries for a band below its mean */
#define HCC_PCEN_ENTRIES 96

static HCC_NOINLINE void hcc_pcen(int16_t *means, const int16_t *frame, int16_t *outputs)
{
    for (unsigned band = 0; band <= HCC_N_BANDS; band++) {
        const int32_t below = band < HCC_N_BANDS ? frame[band] : 0;
        const int32_t excess = ((frame[HCC_N_BANDS] - below) * HCC_PCEN_GAIN - means[band]) >> HCC_PCEN_GAP_BITS;
        const int32_t entry = hcc_clamp(excess + HCC_PCEN_BELOW, 0, HCC_PCEN_ENTRIES - 1);
        means[band] = (int16_t)(means[band] + HCC_READ(hcc_pcen_rises[entry]));
        /* A band at the end of its range only follows the loudness, so it cannot count as above its mean. */
        const int32_t most = ((HCC_BAND_RANGE - below) * HCC_PCEN_GAIN >> HCC_PCEN_GAP_BITS) + HCC_PCEN_BELOW;
        outputs[band] = HCC_READ(hcc_pcen_outputs[entry < most ? entry : most]);
    }
}
