/* The taxonomy. Its concepts are the classes, then the groups above them, and last the root. */

int hcc_parent(int index)
{
    return (unsigned)index < HCC_N_CONCEPTS - 1 ? (int)HCC_READ(hcc_parents[index]) : -1;
}

const char *hcc_concept_name(int index)
{
    if ((unsigned)index >= HCC_N_CONCEPTS) {
        return NULL;
    }
    return hcc_name((unsigned)index);
}

int hcc_predict_sure(const float *features)
{
    hcc_input_t input[HCC_N_FEATURES];
    uint32_t margin;

    if (hcc_quantize(features, input) != 0) {
        return -1;
    }
    const unsigned place = hcc_descend(input, HCC_SURE_MARGIN, &margin);
    return (int)(place < HCC_N_CLASSES ? place : HCC_READ(hcc_node_concepts[place - HCC_N_CLASSES]));
}
