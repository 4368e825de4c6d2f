/* These trees compare keys, so that predict ranks no feature. A float's key is the bits of its magnitude, with its
 * sign. Keys are ordered as the floats are. */

#include "thresholds.h"

#define HCC_MISSING_KEY INT32_MIN

static HCC_INLINE int32_t hcc_key(uint32_t bits)
{
    return (int32_t)((int32_t)bits < 0 ? UINT32_C(0x80000000) - bits : bits);
}

static HCC_INLINE int hcc_feature_keys(const float *features, int32_t *keys)
{
    for (unsigned i = 0; i < HCC_N_FEATURES; i++) {
        const uint32_t bits = hcc_feature_bits(features, i);
#if HCC_HAS_MISSING_BRANCHES
        keys[i] = hcc_is_missing(bits) ? HCC_MISSING_KEY : hcc_key(bits);
#else
        if (HCC_IS_NAN(bits)) {
            return -1;
        }
        keys[i] = hcc_key(bits);
#endif
    }
    return 0;
}

/* For predict_q. The least threshold that a feature is not above takes every branch as the feature does. */
static HCC_INLINE void hcc_rank_keys(const int16_t *ranks, int32_t *keys)
{
    for (unsigned i = 0; i < HCC_N_FEATURES; i++) {
        const size_t first = HCC_READ(hcc_threshold_starts[i]);
        const size_t count = HCC_READ(hcc_threshold_starts[i + 1]) - first;
        if (ranks[i] < 0) {
            keys[i] = HCC_MISSING_KEY;
        } else if ((size_t)ranks[i] < count) {
            keys[i] = hcc_key(HCC_READ(hcc_thresholds[first + (size_t)ranks[i]]));
        } else {
            keys[i] = INT32_MAX;
        }
    }
}
