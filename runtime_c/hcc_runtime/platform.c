/* What differs between compilers. */

/* C leaves two things to the compiler that this file relies on: casts to signed wrap, and shifts keep the sign. */
typedef char hcc_needs_twos_complement[((int)(UINT_MAX - 1u) >> 1) == -1 ? 1 : -1];

/* Define HCC_SECTION, as a string, to place every table in that linker section. */
#if defined(HCC_SECTION)
#define HCC_TABLE static const __attribute__((section(HCC_SECTION)))
#elif defined(__AVR__)
#define HCC_TABLE static const __attribute__((progmem))
#else
#define HCC_TABLE static const
#endif

/* AVR keeps tables in program memory, which ordinary loads cannot reach. */
#if defined(__AVR__)
#include <avr/pgmspace.h>
#define HCC_READ(entry) ((__typeof__(entry))( \
    sizeof(entry) == 1 ? pgm_read_byte(&(entry)) : sizeof(entry) == 2 ? pgm_read_word(&(entry)) : pgm_read_dword(&(entry))))
#else
#define HCC_READ(entry) (entry)
#endif

#if defined(__GNUC__)
#define HCC_INLINE __attribute__((always_inline)) inline
#define HCC_NOINLINE __attribute__((noinline))
#define HCC_WORD_ALIGNED __attribute__((aligned(4)))
#else
#define HCC_INLINE inline
#define HCC_NOINLINE
#define HCC_WORD_ALIGNED
#endif

/* A test harness may define HCC_OBSERVE, to see every score that a prediction computes. */
#ifndef HCC_OBSERVE
#define HCC_OBSERVE(score) ((void)0)
#endif
