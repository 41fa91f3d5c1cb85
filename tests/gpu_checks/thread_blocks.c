/* A GPU's thread blocks on a CPU. Each thread has its own stack, and runs alone from one barrier
   to the next. So a missing barrier always shows, in one order of the threads or in the other. */

#include <stdint.h>
#include <ucontext.h>

enum { MOST_THREADS = 128, STACK = 1 << 17 };

static ucontext_t scheduler, contexts[MOST_THREADS];
static char stacks[MOST_THREADS][STACK];
static int thread, block, finished;
static void (*kernel)(const int64_t *);
static const int64_t *arguments;
int cpu_fault; /* A kernel may set it. */

int cpu_thread(void) { return thread; }
int cpu_block(void) { return block; }
void cpu_barrier(void) { swapcontext(&contexts[thread], &scheduler); }

static void whole_thread(void) {
  kernel(arguments);
  ++finished;
}

/* Returns 0, unless there was a fault, or some threads ended while others waited at a barrier. */
int cpu_launch(void (*entry)(const int64_t *), const int64_t *words, int blocks, int threads,
               int backwards) {
  kernel = entry, arguments = words, cpu_fault = 0;
  for (int i = 0; i < blocks; ++i) {
    block = backwards ? blocks - 1 - i : i;
    kernel(0); /* With no arguments, it fills shared memory with rubbish. */
    for (int j = 0; j < threads; ++j) {
      getcontext(&contexts[j]);
      contexts[j].uc_stack = (stack_t){.ss_sp = stacks[j], .ss_size = STACK};
      contexts[j].uc_link = &scheduler;
      makecontext(&contexts[j], whole_thread, 0);
    }
    for (finished = 0; !finished;)
      for (int j = 0; j < threads; ++j) {
        thread = backwards ? threads - 1 - j : j;
        swapcontext(&scheduler, &contexts[thread]);
      }
    if (finished != threads) return 1;
  }
  return cpu_fault;
}
