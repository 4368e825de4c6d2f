/* A majority filter over the latest answers of a stream. A brief class has a shorter vote, so that it is not erased. */

#include "stages/stream.h"

#if HCC_STANDALONE
typedef struct {
    int16_t recent[5];
    int16_t steady;
} hcc_smoother_t;
extern const uint8_t hcc_smoothing_votes[];
#endif

#define HCC_SMOOTHING_LENGTH 5

static HCC_INLINE unsigned hcc_vote_of(int answer)
{
    return answer >= 0 && answer < HCC_N_CLASSES ? HCC_READ(hcc_smoothing_votes[answer]) : HCC_SMOOTHING_LENGTH;
}

void hcc_smooth_reset(hcc_smoother_t *smoother)
{
    for (unsigned i = 0; i < HCC_SMOOTHING_LENGTH; i++) {
        smoother->recent[i] = HCC_PENDING;
    }
    smoother->steady = HCC_PENDING;
}

int hcc_smooth(hcc_smoother_t *smoother, int answer)
{
    const unsigned own_vote = hcc_vote_of(answer), steady_vote = hcc_vote_of(smoother->steady);
    int16_t entering = (int16_t)answer;
    int lead = 0; /* of this answer over the steady one */
    if (answer == HCC_PENDING) {
        return HCC_PENDING;
    }
    for (unsigned i = 0; i < HCC_SMOOTHING_LENGTH; i++) {
        const int16_t leaving = smoother->recent[i];
        smoother->recent[i] = entering;
        if (i < own_vote && i < steady_vote) {
            lead += (entering == answer) - (entering == smoother->steady);
        }
        entering = leaving;
    }
    if (lead > 0 || smoother->steady == HCC_PENDING) {
        smoother->steady = (int16_t)answer;
    }
    return smoother->steady;
}
