/* A split: the sign of one score picks one of two children. Split k uses row k. */

static unsigned hcc_split(unsigned split, hcc_run_t *run)
{
    const int32_t score = hcc_score(split, run->x);
#if HCC_HAS_MARGINS
    run->margin = (uint32_t)(score < 0 ? -score : score);
#endif
    return HCC_READ(hcc_split_children[2 * split + (unsigned)(score < 0)]);
}
