/* A vote: every pair of classes is tested, and the class with most wins is chosen.
 * Its rows are the pairs (0, 1), (0, 2) ... (1, 2), (1, 3) ... */

static unsigned hcc_vote(unsigned list, hcc_run_t *run)
{
    const unsigned start = HCC_READ(hcc_list_starts[list]);
    const unsigned count = HCC_READ(hcc_list_starts[list + 1]) - start;
    unsigned row = HCC_READ(hcc_list_rows[list]);
    unsigned winner = 0;
    volatile struct { /* volatile, or the compiler clears it with memset */
        unsigned wins;
#if HCC_HAS_TIE_SUMS
        int32_t sum; /* of the scores in its favour, to rank classes with equal wins */
#endif
#if HCC_HAS_MARGINS
        int32_t narrowest;
#endif
    } tally[HCC_MOST_VOTERS];

    for (unsigned i = 0; i < HCC_MOST_VOTERS; i++) {
        tally[i].wins = 0;
#if HCC_HAS_TIE_SUMS
        tally[i].sum = 0;
#endif
#if HCC_HAS_MARGINS
        tally[i].narrowest = INT32_MAX;
#endif
    }
    for (unsigned i = 0; i < count; i++) {
        for (unsigned j = i + 1; j < count; j++) {
            const int32_t score = hcc_score(row++, run->x);
            const unsigned better = score < 0 ? j : i;
            tally[better].wins = tally[better].wins + 1;
#if HCC_HAS_TIE_SUMS
            tally[i].sum = tally[i].sum + (score >> 10);
            tally[j].sum = tally[j].sum - (score >> 10);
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
