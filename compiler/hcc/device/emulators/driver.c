/* Runs inside an emulated 32-bit core, and calls the model on each row of a job that driver.py has put in memory. */
#include "job.h"

typedef int (*function)(const void *, void *);

struct job {
    uint32_t row, stack_pointer, idle_cost; /* results */
    function predict, quantize, predict_q;
    volatile uint32_t *digest, *counter;
    uint32_t n_rows, n_features;
    const float *rows;
    const uint8_t *in_stages;
    void *input;
    struct answer *answers;
};

static int idle(const void *first, void *second)
{
    (void)second;
    return (int)first; /* one instruction: the return */
}

#ifdef ON_MPS3
#include "mps3.h"
#else
#define restart_watchdog()
#endif

/* Not static, so that one copy makes every call with the same instructions around it. */
__attribute__((noinline)) int timed(volatile struct job *job, function f, const void *argument, uint32_t *cost)
{
    volatile uint32_t *counter = job->counter;
    void *input = job->input;
    uint32_t start, stack_pointer;
    int result;
#ifdef __riscv
    __asm__ volatile("mv %0, sp" : "=r"(stack_pointer) : : "memory");
#else
    __asm__ volatile("mov %0, sp" : "=r"(stack_pointer) : : "memory");
#endif
    job->stack_pointer = stack_pointer;
    start = *counter;
    result = f(argument, input);
    *cost = *counter - start;
    return result;
}

void run_job(volatile struct job *job)
{
    function volatile nothing = idle;
    uint32_t row, cost;
    timed(job, nothing, 0, &cost);
    job->idle_cost = cost;
    for (row = 0; row < job->n_rows; ++row) {
        const float *features = job->rows + row * job->n_features;
        struct answer *answer = job->answers + row;
        job->row = row;
        restart_watchdog();
        if (job->digest) *job->digest = 0;
        answer->index = timed(job, job->predict, features, &answer->cost);
        if (job->digest) answer->digest = *job->digest;
        if (!job->in_stages[row]) continue;
        answer->index_q = timed(job, job->quantize, features, &cost);
        if (answer->index_q == 0) answer->index_q = timed(job, job->predict_q, job->input, &answer->cost_q);
    }
}
