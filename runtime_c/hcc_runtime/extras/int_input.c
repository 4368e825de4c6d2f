/* The input stage for whole sensor counts. It gives what hcc_quantize gives for the same values as floats. */

int hcc_predict_int(const int32_t *counts)
{
    const uint32_t largest = (UINT32_C(1) << (32 - HCC_LEAST_SHIFT)) - 1;
    hcc_input_t input[HCC_N_FEATURES];

    for (unsigned i = 0; i < HCC_N_FEATURES; i++) {
        const int exponent = 158 - HCC_INPUT_SHIFT(i);
        uint32_t size = counts[i] < 0 ? 0u - (uint32_t)counts[i] : (uint32_t)counts[i];
        if (exponent < 0) {
            size = exponent < -31 ? 0 : size >> (-exponent & 31);
        } else if (size != 0) {
            size = exponent > 31 || size > largest >> (exponent & 31) ? largest : size << (exponent & 31);
        }
        if (size > largest) {
            size = largest;
        }
        const int32_t value = counts[i] < 0 ? -(int32_t)size : (int32_t)size;
#if HCC_HAS_OFFSETS
        input[i] = hcc_clamp(value - HCC_READ(hcc_offsets[i]));
#else
        input[i] = (hcc_input_t)value;
#endif
    }
    return hcc_predict_q(input);
}
