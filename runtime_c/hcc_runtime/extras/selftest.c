/* A check at boot: the tables in flash still add up as they did, and stored inputs get their recorded classes. */

/* The bytes of one entry count alike, so the sum is the same in either byte order. */
static HCC_NOINLINE uint32_t hcc_checksum(uint32_t sum, const void *table, size_t size, size_t entry_size)
{
    const volatile uint8_t *const bytes = (const volatile uint8_t *)table;
    for (size_t i = 0; i < size; i++) {
        if ((i & (entry_size - 1)) == 0) {
            sum += sum << 5;
        }
        sum += HCC_READ(bytes[i]);
    }
    return sum;
}

int hcc_selftest(void)
{
    uint32_t sum = 0;
#define HCC_ADD_TABLE(table) sum = hcc_checksum(sum, table, sizeof table, sizeof table[0]);
    HCC_EACH_TABLE(HCC_ADD_TABLE)
    if (sum != HCC_CHECKSUM) {
        return 1; /* a damaged index could lead a prediction anywhere */
    }

    int failures = 0;
    const volatile int16_t *stored = hcc_selftest_inputs; /* volatile, or the compiler calls memcpy */
    for (unsigned vector = 0; vector < HCC_N_SELFTESTS; vector++) {
        hcc_input_t input[HCC_N_FEATURES];
        for (unsigned i = 0; i < HCC_N_FEATURES; i++, stored++) {
            input[i] = HCC_READ(*stored);
        }
        failures += hcc_predict_q(input) != (int)HCC_READ(hcc_selftest_classes[vector]);
    }
    return failures;
}
