/* Dot product of 8-bit weights with SSE2: eight products at once. */

#if defined(__SSE2__)
#include <emmintrin.h>

#include "in_place.c"

static int32_t hcc_dot(const hcc_weight_t *row, const hcc_operand_t *x, unsigned count)
{
    __m128i sums = _mm_setzero_si128();
    for (; count >= 8; count -= 8, row += 8, x += 8) {
        const __m128i bytes = _mm_loadl_epi64((const __m128i *)(const void *)row);
        const __m128i weights = _mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8);
        sums = _mm_add_epi32(sums, _mm_madd_epi16(weights, _mm_loadu_si128((const __m128i *)(const void *)x)));
    }
    sums = _mm_add_epi32(sums, _mm_srli_si128(sums, 8));
    int32_t sum = _mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_srli_si128(sums, 4)));
    for (; count != 0; count--) {
        sum += (int32_t)*row++ * *x++;
    }
    return sum;
}

#else
#include "loop.c"
#endif
