/* What every stage builds on. */

#ifndef HCC_H
#define HCC_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#define HCC_STANDALONE 1
#define HCC_HAS_MARGINS 1

#if HCC_STANDALONE
/* Each runtime file compiles alone, with its options on. Blocks like this one declare what the generator supplies,
 * with example values, and never reach a generated file. */
#define HCC_N_FEATURES 16
#define HCC_N_CLASSES 26
#define HCC_SCRATCH_WORDS 17
typedef int16_t hcc_input_t;
int hcc_predict(const float *features);
int hcc_quantize(const float *features, hcc_input_t *input);
int hcc_predict_q(const hcc_input_t *input);
unsigned hcc_classify(const hcc_input_t *input);
unsigned hcc_classify_with_margin(const hcc_input_t *input, uint32_t stop_margin, uint32_t *margin);
#endif

/* C leaves two things to the compiler that this file relies on: casts to signed wrap, and shifts keep the sign. */
typedef char hcc_needs_twos_complement[((int)(UINT_MAX - 1u) >> 1) == -1 ? 1 : -1];

/* Tables stay in flash. Define HCC_SECTION, as a string, to choose their section. */
#if defined(HCC_SECTION)
#define HCC_TABLE static const __attribute__((section(HCC_SECTION)))
#elif defined(__AVR_HAVE_ELPM__) /* linked ahead of other program data, since a pointer reaches only 64 KB */
#define HCC_TABLE static const __attribute__((section(".progmem.gcc.hcc_tables")))
#elif defined(__AVR__)
#define HCC_TABLE static const __attribute__((progmem))
#elif defined(ESP8266)
#define HCC_TABLE static const __attribute__((section(".irom.text")))
#elif defined(__IMXRT1062__) /* Teensy 4 */
#define HCC_TABLE static const __attribute__((section(".progmem")))
#else
#define HCC_TABLE static const
#endif

/* Every entry of a table is read through this. */
#if defined(__AVR__) /* ordinary loads cannot reach its flash */
#include <avr/pgmspace.h>
#define HCC_AVR_READ(entry, reach, address) ((__typeof__(entry))(sizeof(entry) == 1 ? pgm_read_byte##reach(address) \
    : sizeof(entry) == 2 ? pgm_read_word##reach(address) : pgm_read_dword##reach(address)))
#if !defined(__AVR_HAVE_ELPM__) || !defined(HCC_SECTION)
#define HCC_READ(entry) HCC_AVR_READ(entry, _near, &(entry))
#else
#define HCC_FAR_READS
static uint32_t hcc_far_address(const volatile void *entry);
#define HCC_READ(entry) HCC_AVR_READ(entry, _far, hcc_far_address(&(entry)))
#endif
#elif defined(ESP8266) /* only aligned words reach its flash */
static inline uint32_t hcc_read_at(uintptr_t address)
{
    return *(const volatile uint32_t *)(address & ~(uintptr_t)3) >> address % 4 * 8;
}
#define HCC_READ(entry) ((__typeof__(entry))(hcc_read_at((uintptr_t)&(entry))))
#else
#define HCC_READ(entry) (entry)
#endif

#if defined(ESP8266) && !defined(HCC_SECTION) /* callers read strings a byte at a time */
#define HCC_STRINGS static const
#else
#define HCC_STRINGS HCC_TABLE
#endif

#if defined(__GNUC__)
#define HCC_INLINE __attribute__((always_inline)) inline
#define HCC_NOINLINE __attribute__((noinline))
#define HCC_MAYBE_UNUSED __attribute__((unused)) /* for a function that some models never call */
#define HCC_WORD_ALIGNED __attribute__((aligned(4)))
#define HCC_COPY __builtin_memcpy /* of one word, so it needs no library */
#else
#include <string.h>
#define HCC_INLINE inline
#define HCC_NOINLINE
#define HCC_MAYBE_UNUSED
#define HCC_WORD_ALIGNED
#define HCC_COPY memcpy
#endif

/* A test harness may define HCC_OBSERVE, to see every score that a prediction computes. */
#ifndef HCC_OBSERVE
#define HCC_OBSERVE(score) ((void)0)
#endif

/* The largest magnitude of a value that one stage hands to the next. */
#define HCC_ACTIVATION_LIMIT 32767

/* What the stages of one prediction share. */
typedef struct {
    uint32_t scratch[HCC_SCRATCH_WORDS];
#if HCC_HAS_MARGINS
    uint32_t stop_margin; /* a hierarchy stops at the first node with a smaller margin */
    uint32_t margin;      /* the smallest lead by which a choice won */
#endif
} hcc_context_t;

#endif
