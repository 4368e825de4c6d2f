/* The walk from the root to a class. */

#if HCC_HAS_MARGINS
/* Stops early at a node whose margin is under `least`, and reports the narrowest margin that it met. */
static unsigned hcc_descend(const hcc_input_t *input, uint32_t least, uint32_t *narrowest)
#else
int hcc_predict_q(const hcc_input_t *input)
#endif
{
    hcc_operand_t room[HCC_ROOM(HCC_ROW_LENGTH)];
    hcc_run_t run;
#if HCC_HAS_PROJECTION
    int16_t projected[HCC_ROW_LENGTH];
    hcc_project(input, projected);
    run.x = hcc_arrange(room, projected, HCC_ROW_LENGTH);
#else
    run.x = hcc_arrange(room, input, HCC_ROW_LENGTH);
#endif
#if HCC_HAS_COMMITTEE
    run.first_known = run.n_known = 0;
#endif

#if HCC_HAS_MARGINS
    unsigned place = HCC_ROOT;
    *narrowest = UINT32_MAX;
    do {
        const unsigned next = hcc_step(place, &run);
        if (run.margin < *narrowest) {
            *narrowest = run.margin;
        }
        if (run.margin < least) {
            break;
        }
        place = next;
    } while (place >= HCC_N_CLASSES);
    return place;
}

int hcc_predict_q(const hcc_input_t *input)
{
    uint32_t narrowest;
    return (int)hcc_descend(input, 0, &narrowest);
#elif HCC_HAS_ONE_NODE
    return (int)hcc_step(HCC_ROOT, &run);
#else
    unsigned place = HCC_ROOT;
    do {
        place = hcc_step(place, &run);
    } while (place >= HCC_N_CLASSES);
    return (int)place;
#endif
}

int hcc_predict(const float *features)
{
    hcc_input_t input[HCC_N_FEATURES];
    return hcc_quantize(features, input) != 0 ? -1 : hcc_predict_q(input);
}
