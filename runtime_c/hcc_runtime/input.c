/* The input stage. Every scale is a power of two, so a float becomes an input by one shift of its mantissa. */

int hcc_quantize(const float *features, hcc_input_t *input)
{
    for (unsigned i = 0; i < HCC_N_FEATURES; i++) {
        union {
            float value;
            uint32_t bits;
        } feature;
        feature.value = features[i];

        const int shift = HCC_INPUT_SHIFT(i) - (int)((feature.bits >> 23) & 0xFFu);
        int32_t value = 0;
        if (shift < HCC_LEAST_SHIFT) {
            if (feature.bits << 1 > UINT32_C(0xFF000000)) {
                return -1; /* NaN */
            }
            value = (INT32_C(1) << (32 - HCC_LEAST_SHIFT)) - 1;
        } else if (shift < 32) {
            value = (int32_t)((feature.bits << 8 | UINT32_C(0x80000000)) >> shift);
        }
        if (feature.bits >> 31) {
            value = -value;
        }
#if HCC_HAS_OFFSETS
        input[i] = hcc_clamp(value - HCC_READ(hcc_offsets[i]));
#else
        input[i] = (hcc_input_t)value;
#endif
    }
    return 0;
}
