/* An argmax: the best of a run of rows picks the child. */

static unsigned hcc_argmax(unsigned list, hcc_run_t *run)
{
    const unsigned end = HCC_READ(hcc_list_starts[list + 1]);
    unsigned entry = HCC_READ(hcc_list_starts[list]);
    unsigned row = HCC_READ(hcc_list_rows[list]);
    hcc_race_t race;
    hcc_start(&race);
    do {
#if HCC_HAS_COMMITTEE
        hcc_enter(&race, HCC_READ(hcc_list_children[entry]), hcc_recall(row++, run));
#else
        hcc_enter(&race, HCC_READ(hcc_list_children[entry]), hcc_score(row++, run->x));
#endif
    } while (++entry != end);
#if HCC_HAS_MARGINS
    run->margin = hcc_lead(&race);
#endif
    return race.winner;
}
