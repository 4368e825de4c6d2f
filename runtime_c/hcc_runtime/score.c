/* One hyperplane's score, and the state of one prediction. */

typedef struct {
    const hcc_operand_t *x;
#if HCC_HAS_MARGINS
    uint32_t margin; /* by which the latest node's choice won */
#endif
#if HCC_HAS_COMMITTEE
    unsigned first_known; /* the latest committee's advisers, whose scores the next node reuses */
    unsigned n_known;
    int32_t known[HCC_MOST_ADVISERS];
#endif
} hcc_run_t;

#if HCC_HAS_NETWORK
static int32_t hcc_score(unsigned row, const hcc_operand_t *x)
#else
static HCC_NOINLINE int32_t hcc_score(unsigned row, const hcc_operand_t *x)
#endif
{
    int32_t score = hcc_dot(hcc_weights + row * HCC_ROW_STRIDE, x, HCC_ROW_LENGTH);
    score += HCC_READ(hcc_biases[row]) * HCC_ROW_BIAS_UNIT;
#if HCC_HAS_GAINS
    score = ((score >> 8) * HCC_READ(hcc_gains[row])) >> HCC_GAIN_SHIFT;
#endif
    HCC_OBSERVE(score);
    return score;
}
#if HCC_HAS_COMMITTEE

static int32_t hcc_recall(unsigned row, const hcc_run_t *run)
{
    const unsigned slot = row - run->first_known;
    return slot < run->n_known ? run->known[slot] : hcc_score(row, run->x);
}
#endif
