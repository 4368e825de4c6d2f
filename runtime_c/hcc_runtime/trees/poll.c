/* The votes of trees that are code. A leaf is a class. The leader is known after each vote, so a majority ends the poll. */

#include "hcc.h"

#if HCC_STANDALONE
#define HCC_N_TREES 32u
typedef uint8_t hcc_votes_t;
#endif

#define HCC_POLL_WORDS ((HCC_N_CLASSES * sizeof(hcc_votes_t) + 3) / 4)

typedef union {
    hcc_votes_t votes[HCC_N_CLASSES];
    volatile uint32_t words[HCC_POLL_WORDS]; /* volatile, or the compiler calls memset */
} hcc_poll_t;

static HCC_INLINE void hcc_start_poll(hcc_poll_t *poll)
{
    for (unsigned i = 0; i < HCC_POLL_WORDS; i++) {
        poll->words[i] = 0;
    }
}

/* A lead is 65,536 times a class's votes, less its index, so that the first of equals leads. */
static HCC_INLINE uint32_t hcc_add_vote(hcc_poll_t *poll, uint32_t lead, unsigned leaf)
{
    const uint32_t votes = poll->votes[leaf] + UINT32_C(1);
    const uint32_t own = (votes << 16) - leaf;
    poll->votes[leaf] = (hcc_votes_t)votes;
    return own > lead ? own : lead;
}

#define HCC_IS_MAJORITY(lead) ((lead) > (uint32_t)(HCC_N_TREES / 2) << 16)
#define HCC_LEADER(lead) ((uint16_t)(0u - (lead)))
