/* A vote: every pair of classes is tested, and the class with most wins is chosen.
 * Its rows are the pairs (0, 1), (0, 2) ... (1, 2), (1, 3) ... */

typedef struct {
    unsigned wins;
#if HCC_HAS_TIE_SUMS
    int32_t sum; /* of the scores in its favour, to rank classes with equal wins */
#endif
#if HCC_HAS_MARGINS
    int32_t narrowest;
#endif
} hcc_tally_t;

static unsigned hcc_vote(unsigned list, hcc_run_t *run)
{
    const unsigned start = HCC_READ(hcc_list_starts[list]);
    const unsigned count = HCC_READ(hcc_list_starts[list + 1]) - start;
    unsigned row = HCC_READ(hcc_list_rows[list]);
    unsigned winner = 0;
    hcc_tally_t tally[HCC_MOST_VOTERS];

    for (unsigned i = 0; i < HCC_MOST_VOTERS; i++) {
        volatile hcc_tally_t *const fresh = &tally[i]; /* volatile, or the compiler calls memset */
        fresh->wins = 0;
#if HCC_HAS_TIE_SUMS
        fresh->sum = 0;
#endif
#if HCC_HAS_MARGINS
        fresh->narrowest = INT32_MAX;
#endif
    }
    for (unsigned i = 0; i < count; i++) {
        for (unsigned j = i + 1; j < count; j++) {
            const int32_t score = hcc_score(row++, run->x);
            tally[score < 0 ? j : i].wins++;
#if HCC_HAS_TIE_SUMS
            tally[i].sum += score >> 10;
            tally[j].sum -= score >> 10;
#endif
#if HCC_HAS_MARGINS
            if (score < tally[i].narrowest) {
                tally[i].narrowest = score;
            }
            if (-score < tally[j].narrowest) {
                tally[j].narrowest = -score;
            }
#endif
        }
#if HCC_HAS_TIE_SUMS
        if (tally[i].wins == tally[winner].wins ? tally[i].sum > tally[winner].sum : tally[i].wins > tally[winner].wins) {
#else
        if (tally[i].wins > tally[winner].wins) {
#endif
            winner = i;
        }
    }
#if HCC_HAS_MARGINS
    run->margin = tally[winner].narrowest < 0 ? 0 : (uint32_t)tally[winner].narrowest;
#endif
    return HCC_READ(hcc_list_children[start + winner]);
}
