/* A check at boot: the weights in flash still add up as they did, and stored inputs get their recorded classes. */

static uint32_t hcc_checksum(uint32_t sum, const volatile hcc_weight_t *weights, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t weight = (uint32_t)HCC_READ(weights[i]);
        sum += (sum << 5) + weight;
    }
    return sum;
}

int hcc_selftest(void)
{
    uint32_t sum = hcc_checksum(0, hcc_weights, sizeof hcc_weights / sizeof(hcc_weight_t));
#if HCC_HAS_PROJECTION
    sum = hcc_checksum(sum, hcc_projection, sizeof hcc_projection / sizeof(hcc_weight_t));
#endif
#if HCC_HAS_NETWORK
    sum = hcc_checksum(sum, hcc_mix, sizeof hcc_mix / sizeof(hcc_weight_t));
#endif
    int failures = sum != HCC_WEIGHTS_CHECKSUM;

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
