/* What an emulator reports for one row. job.py reads it. */
#include <stdint.h>

struct answer {
    int32_t index;
    uint32_t cost, digest;
    int32_t index_q;
    uint32_t cost_q;
};
