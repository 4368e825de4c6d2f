/* A check at boot: the tables in flash still have their CRC, and stored inputs get their recorded classes. */

#include "hcc.h"

#define HCC_HAS_DECISIONS 1
#define HCC_HAS_SELFTEST_OF_STREAM 1

#if HCC_STANDALONE
unsigned hcc_best_class(const hcc_input_t *input);
#define HCC_N_SELFTESTS 3u
#define HCC_SELFTEST_WIDTH 16u
#define HCC_TABLES_CRC UINT32_C(0)
#define HCC_EACH_TABLE(DO) DO(hcc_selftest_inputs, 2)
extern const int16_t hcc_selftest_inputs[48];
extern const uint8_t hcc_selftest_classes[];
#endif

/* CRC-32 as in zlib, a bit at a time. It takes each entry's low byte first, so byte order does not change it. */
static HCC_NOINLINE uint32_t hcc_crc32(uint32_t crc, const void *table, size_t size, size_t entry_size)
{
    const uint16_t one = 1;
    const size_t swap = *(const uint8_t *)&one == 1 ? 0 : entry_size - 1;
    const volatile uint8_t *const bytes = (const volatile uint8_t *)table;
    for (size_t i = 0; i < size; i++) {
        crc ^= HCC_READ(bytes[i ^ swap]);
        for (uint8_t bit = 0; bit < 8; bit++) {
            crc = crc & 1 ? crc >> 1 ^ UINT32_C(0xEDB88320) : crc >> 1;
        }
    }
    return crc;
}

int hcc_selftest(void)
{
    uint32_t crc = UINT32_MAX;
#define HCC_ADD_TABLE(table, entry_size) crc = hcc_crc32(crc, table, sizeof table, entry_size);
    HCC_EACH_TABLE(HCC_ADD_TABLE)
    if ((crc ^ UINT32_MAX) != HCC_TABLES_CRC) {
        return 1; /* a damaged index could lead a prediction anywhere */
    }

    int failures = 0;
    const volatile int16_t *stored = hcc_selftest_inputs; /* volatile, or the compiler calls memcpy */
    for (unsigned vector = 0; vector < HCC_N_SELFTESTS; vector++) {
        int16_t input[HCC_SELFTEST_WIDTH];
        for (unsigned i = 0; i < HCC_SELFTEST_WIDTH; i++, stored++) {
            input[i] = (int16_t)HCC_READ(*stored);
        }
#if HCC_HAS_DECISIONS
        failures += hcc_best_class(input) != HCC_READ(hcc_selftest_classes[vector]); /* a decision may refuse a mean */
#elif HCC_HAS_SELFTEST_OF_STREAM
        failures += hcc_classify(input) != HCC_READ(hcc_selftest_classes[vector]);
#else
        failures += hcc_predict_q(input) != (int)HCC_READ(hcc_selftest_classes[vector]);
#endif
    }
    return failures;
}
