/* A decision DAG: test the first class against the last, drop the loser, and repeat.
 * Its rows are the pairs (0, 1), (0, 2) ... (1, 2), (1, 3) ... */

static unsigned hcc_ddag(unsigned list, hcc_run_t *run)
{
    const unsigned end = HCC_READ(hcc_list_starts[list + 1]);
    unsigned first = HCC_READ(hcc_list_starts[list]);
    unsigned tests = end - first - 1;
    unsigned row = HCC_READ(hcc_list_rows[list]) + tests - 1;
#if HCC_HAS_MARGINS
    int32_t previous = 0;
    run->margin = UINT32_MAX;
#endif
    do {
        const int32_t score = hcc_score(row, run->x);
        if (score < 0) {
            first++;
            row += end - first;
        }
        row--;
#if HCC_HAS_MARGINS
        /* The margin is the survivor's narrowest win, so it starts afresh when the survivor changes. */
        const uint32_t win = (uint32_t)(score < 0 ? -score : score);
        if (win < run->margin || (score < 0) != (previous < 0)) {
            run->margin = win;
        }
        previous = score;
#endif
    } while (--tests != 0);
    return HCC_READ(hcc_list_children[first]);
}
