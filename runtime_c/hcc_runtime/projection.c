/* The shared projection: it shortens the input once, for all the nodes. */

static void hcc_project(const hcc_input_t *input, int16_t *projected)
{
    hcc_operand_t room[HCC_ROOM(HCC_N_FEATURES)];
    const hcc_operand_t *const x = hcc_arrange(room, input, HCC_N_FEATURES);
    for (unsigned row = 0; row < HCC_ROW_LENGTH; row++) {
        int32_t sum = hcc_dot(hcc_projection + row * HCC_PROJECTION_STRIDE, x, HCC_N_FEATURES);
        sum += HCC_READ(hcc_projection_biases[row]) * HCC_PROJECTION_BIAS_UNIT;
        projected[row] = hcc_clamp(sum >> HCC_READ(hcc_projection_shifts[row]));
    }
}
