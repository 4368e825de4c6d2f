/* Reads recordings, each a length and then its samples. Writes the answer and the digest of every call. */

#include <stdint.h>
#include <stdio.h>
#include <string.h>

static uint32_t digest;
static void observe(int32_t score) { digest += (uint32_t)score; }
#define M_OBSERVE(score) observe(score)
#include "m.c"

#ifdef M_THRESHOLD /* a detector */
#define m_stream_t m_listener_t
#define m_reset m_listen_reset
#define m_push m_listen
#endif

static void report(int answer)
{
    const uint32_t words[2] = {(uint32_t)answer, digest};
    fwrite(words, sizeof words, 1, stdout);
    digest = 0;
}

int main(void)
{
    m_stream_t stream;
    m_sample_t sample[M_N_CHANNELS];
    for (int32_t length; fread(&length, sizeof length, 1, stdin) == 1;) {
        memset(&stream, 0xA5, sizeof stream);
        m_reset(&stream);
        while (length-- != 0 && fread(sample, sizeof sample, 1, stdin) == 1) {
            report(m_push(&stream, sample));
        }
#if M_WINDOW == 0
        report(m_finish(&stream));
#endif
    }
    return 0;
}
