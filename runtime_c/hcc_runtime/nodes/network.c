/* A jointly trained committee: every row's score is rectified, and the results are mixed into a total for each class. */

static unsigned hcc_network(hcc_run_t *run)
{
    int16_t responses[HCC_N_ROWS];
    for (unsigned row = 0; row < HCC_N_ROWS; row++) {
        const int32_t score = hcc_score(row, run->x) >> HCC_RESPONSE_SHIFT;
        responses[row] = (int16_t)(score < 0 ? 0 : score > 32767 ? 32767 : score);
    }

    hcc_operand_t room[HCC_ROOM(HCC_N_ROWS)];
    const hcc_operand_t *const x = hcc_arrange(room, responses, HCC_N_ROWS);
    hcc_race_t race;
    hcc_start(&race);
    for (unsigned index = 0; index < HCC_N_CLASSES; index++) {
        int32_t total = hcc_dot(hcc_mix + index * HCC_MIX_STRIDE, x, HCC_N_ROWS);
        total += HCC_READ(hcc_mix_biases[index]) * HCC_MIX_BIAS_UNIT;
        HCC_OBSERVE(total);
        hcc_enter(&race, index, total);
    }
#if HCC_HAS_MARGINS
    run->margin = hcc_lead(&race);
#endif
    return race.winner;
}
