/* Makes serial_check.h serve a model of recordings. A row is then a block of samples: a count, three flags (reset first,
 * finish last, use listen) and the samples. Its class is what the block's last call returned.
 * hcc/device/serial_stream.py is the other end.
 *
 * Include the model first, and define SERIAL_STREAM_NAME(x) and SERIAL_STREAM_MACRO(x) to add its prefix. Define
 * SERIAL_STREAM_PUSHES and SERIAL_STREAM_LISTENS as 1 or 0, for whether it has those functions. */
#include <stdint.h>

#define SERIAL_STREAM_SAMPLE_BYTES (SERIAL_STREAM_MACRO(N_CHANNELS) * sizeof(SERIAL_STREAM_NAME(sample_t)))
#define SERIAL_STREAM_BLOCK_SAMPLES (1 + 96 / SERIAL_STREAM_SAMPLE_BYTES)
#define SERIAL_CHECK_FEATURES (1 + (SERIAL_STREAM_BLOCK_SAMPLES * SERIAL_STREAM_SAMPLE_BYTES + 3) / 4)
#define SERIAL_CHECK_RUN serial_stream_run

static union {
#if SERIAL_STREAM_PUSHES
    SERIAL_STREAM_NAME(stream_t) stream;
#endif
#if SERIAL_STREAM_LISTENS
    SERIAL_STREAM_NAME(listener_t) listener;
#endif
} serial_stream;

static void serial_stream_reset(uint8_t listens)
{
#if SERIAL_STREAM_LISTENS
    if (listens) {
        SERIAL_STREAM_NAME(listen_reset)(&serial_stream.listener);
    }
#endif
#if SERIAL_STREAM_PUSHES
    if (!listens) {
        SERIAL_STREAM_NAME(reset)(&serial_stream.stream);
    }
#endif
}

static int serial_stream_feed(uint8_t listens, const SERIAL_STREAM_NAME(sample_t) *sample)
{
#if SERIAL_STREAM_LISTENS
    if (listens) {
        return SERIAL_STREAM_NAME(listen)(&serial_stream.listener, sample);
    }
#endif
#if SERIAL_STREAM_PUSHES
    if (!listens) {
        return SERIAL_STREAM_NAME(push)(&serial_stream.stream, sample);
    }
#endif
    return INT16_MIN;
}

static int serial_stream_run(const void *row)
{
    const uint8_t *block = (const uint8_t *)row, *next = block + 4;
    int answer = SERIAL_STREAM_MACRO(PENDING);
    uint8_t count = block[0] <= SERIAL_STREAM_BLOCK_SAMPLES ? block[0] : 0;
    if (block[1]) {
        serial_stream_reset(block[3]);
    }
    for (; count != 0; count--) {
        SERIAL_STREAM_NAME(sample_t) sample[SERIAL_STREAM_MACRO(N_CHANNELS)];
        unsigned i;
        for (i = 0; i < sizeof sample; i++) {
            ((uint8_t *)sample)[i] = *next++;
        }
        if (answer != SERIAL_STREAM_MACRO(PENDING)) {
            return INT16_MIN; /* the host ends a block wherever an answer is due */
        }
        answer = serial_stream_feed(block[3], sample);
    }
#if SERIAL_STREAM_PUSHES
#if SERIAL_STREAM_MACRO(WINDOW) == 0
    if (block[2]) {
        answer = SERIAL_STREAM_NAME(finish)(&serial_stream.stream);
    }
#endif
#endif
    return answer;
}
