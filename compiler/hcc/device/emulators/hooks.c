/* Unicorn hooks, built for the host: in Python they would be forty times slower. */
#include <stdint.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT
#endif

enum { RUNNING, ENDLESS, MISALIGNED };

struct watch {
    int (*stop)(void *engine);
    uint32_t *counter;   /* instructions so far; the emulated core reads it too */
    const uint32_t *row; /* the row in progress; the emulated core writes it */
    const uint8_t *code;
    uint32_t *blocks; /* for each halfword of code, the block that starts there: bytes << 16 | instructions */
    uint32_t code_address, is_thumb, limit, last_row, row_start, verdict;
};

static uint32_t count_instructions(const uint8_t *code, uint32_t size, uint32_t is_thumb)
{
    uint32_t count = 0, at;
    for (at = 0; at < size; ++count) {
        int is_wide = is_thumb ? code[at + 1] >= 0xE8 : (code[at] & 3) == 3;
        at += is_wide ? 4 : 2;
    }
    return count;
}

/* Whole blocks are counted, since a hook on instructions misses those that an IT block skips. */
EXPORT void on_block(void *engine, uint64_t address, uint32_t size, struct watch *watch)
{
    uint32_t offset = (uint32_t)address - watch->code_address;
    uint32_t *block = watch->blocks + offset / 2;
    if (*block >> 16 != size) *block = size << 16 | count_instructions(watch->code + offset, size, watch->is_thumb);
    if (*watch->row != watch->last_row) {
        watch->last_row = *watch->row;
        watch->row_start = *watch->counter;
    }
    *watch->counter += *block & 0xFFFF;
    if (*watch->counter - watch->row_start > watch->limit) {
        watch->verdict = ENDLESS;
        watch->stop(engine);
    }
}

EXPORT void on_access(void *engine, int type, uint64_t address, int size, int64_t value, struct watch *watch)
{
    (void)type;
    (void)value;
    if (address & (uint64_t)(size - 1)) {
        watch->verdict = MISALIGNED;
        watch->stop(engine);
    }
}
