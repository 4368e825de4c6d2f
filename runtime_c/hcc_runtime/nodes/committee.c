/* A committee: unless one child leads clearly, the responses of the children and of their advisers (the grandchildren)
 * are mixed into a total for each child. Scores are in 1/1024ths here, and responses in 1/4096ths. */

/* sigmoid(2 * score), by straight lines between points 1/8 apart */
static int16_t hcc_response(int32_t score)
{
    const unsigned position = score < -4096 ? 0u : score > 4095 ? 8191u : (unsigned)(score + 4096);
    const unsigned low = HCC_READ(hcc_curve[position / 128]), high = HCC_READ(hcc_curve[position / 128 + 1]);
    return (int16_t)(low + (high - low) * (position % 128) / 128);
}

static unsigned hcc_committee(unsigned committee, hcc_run_t *run)
{
    const unsigned list = HCC_FIRST_COMMITTEE_LIST + committee;
    const unsigned start = HCC_READ(hcc_list_starts[list]);
    const unsigned count = HCC_READ(hcc_list_starts[list + 1]) - start;
    int16_t own[HCC_MOST_CHILDREN], responses[HCC_MOST_CHILDREN + HCC_MOST_ADVISERS];

    hcc_race_t race;
    hcc_start(&race);
    for (unsigned i = 0; i < count; i++) {
        const int32_t score = hcc_recall(HCC_READ(hcc_list_rows[list]) + i, run);
        hcc_enter(&race, HCC_READ(hcc_list_children[start + i]), score);
        own[i] = hcc_clamp(score);
    }
    if (hcc_lead(&race) >= HCC_READ(hcc_exit_margins[committee])) {
#if HCC_HAS_MARGINS
        run->margin = hcc_lead(&race);
#endif
        return race.winner;
    }

    const unsigned advisers = HCC_READ(hcc_adviser_counts[committee]);
    for (unsigned i = 0; i < count; i++) {
        responses[i] = hcc_response(own[i]);
    }
    for (unsigned i = 0; i < advisers; i++) {
        run->first_known = HCC_READ(hcc_adviser_rows[committee]);
        run->n_known = i + 1;
        run->known[i] = hcc_score(run->first_known + i, run->x);
        responses[count + i] = hcc_response(run->known[i]);
    }

    const hcc_mix_t *mix = hcc_committee_mix + HCC_READ(hcc_mix_starts[committee]);
    hcc_start(&race);
    for (unsigned i = 0; i < count; i++) {
        int32_t total = HCC_READ(hcc_committee_biases[start + i - HCC_FIRST_COMMITTEE_ENTRY]);
        total += (int32_t)HCC_READ(hcc_margin_weights[committee]) * own[i];
        for (unsigned j = 0; j < count + advisers; j++, mix++) {
            total += (int32_t)HCC_READ(*mix) * responses[j];
        }
        HCC_OBSERVE(total);
        hcc_enter(&race, HCC_READ(hcc_list_children[start + i]), total);
    }
#if HCC_HAS_MARGINS
    run->margin = hcc_lead(&race) >> HCC_READ(hcc_margin_shifts[committee]);
#endif
    return race.winner;
}
