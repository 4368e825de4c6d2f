/* An argmax over a short list of shared rows. Each row belongs to one child. */

static unsigned hcc_shortlist(unsigned list, hcc_run_t *run)
{
    const hcc_row_t *entry = hcc_shortlist_rows + HCC_READ(hcc_shortlist_starts[list]);
    const hcc_row_t *const end = hcc_shortlist_rows + HCC_READ(hcc_shortlist_starts[list + 1]);
    hcc_race_t race;
    hcc_start(&race);
    do {
        const unsigned row = HCC_READ(*entry);
#if HCC_HAS_COMMITTEE
        const int32_t score = hcc_recall(HCC_FIRST_SHARED_ROW + row, run);
#else
        const int32_t score = hcc_score(HCC_FIRST_SHARED_ROW + row, run->x);
#endif
#if HCC_HAS_MARGINS
        hcc_enter(&race, HCC_READ(hcc_row_children[row]), score);
#else
        hcc_enter(&race, row, score);
#endif
    } while (++entry != end);
#if HCC_HAS_MARGINS
    run->margin = hcc_lead(&race);
    return race.winner;
#else
    return HCC_READ(hcc_row_children[race.winner]);
#endif
}
