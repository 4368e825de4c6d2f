/* The input stage. A feature becomes its rank: the number of thresholds that it is above. Positive floats are ordered
 * as their bits are, and these thresholds have few digits. So they lie between equal cells of bits, and a table gives
 * each cell's rank. */

#include "float_bits.h"

#define HCC_HAS_FILL 1
#define HCC_HAS_MISSING_BRANCHES 1

#if HCC_STANDALONE
#define HCC_FIRST_CELL UINT32_C(0x3F000001)
#define HCC_CELL_BITS 19
#define HCC_N_CELLS 78u
#define HCC_TOP_RANK 15
extern const uint8_t hcc_cell_ranks[], hcc_fill_ranks[];
#endif

static HCC_INLINE int hcc_look_up_ranks(const float *features, hcc_input_t *input)
{
    for (unsigned i = 0; i < HCC_N_FEATURES; i++) {
        const uint32_t bits = hcc_float_bits(features[i]);
        const uint32_t cell = (bits - HCC_FIRST_CELL) >> HCC_CELL_BITS;
        if (cell < HCC_N_CELLS) {
            input[i] = (hcc_input_t)HCC_READ(hcc_cell_ranks[cell]);
        } else if (!HCC_IS_NAN(bits)) {
            input[i] = (hcc_input_t)((int32_t)bits < (int32_t)HCC_FIRST_CELL ? 0 : HCC_TOP_RANK);
        } else {
#if HCC_HAS_FILL
            input[i] = (hcc_input_t)HCC_READ(hcc_fill_ranks[i]);
#elif HCC_HAS_MISSING_BRANCHES
            input[i] = -1;
#else
            return -1;
#endif
        }
    }
    return 0;
}
