/* What the mocks of the two drivers share. They let the real bindings be called with no GPU.
   Their one "kernel" adds each input byte to an output byte. */

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_FOUND = 500, MODULE = 0x1000, FUNCTION = 0x2000 };

/* The test reads and sets these. */
int calls, failing_call = -1, live_buffers, current, launched_blocks, launched_threads;

/* With a word_count, a launch only notes that many 64-bit parameters. */
int word_count;
int64_t words[64];

static struct { char *start; size_t size; } buffers[4096];
static int buffer_count, running;

#define ENTER if (calls++ == failing_call) return OUT_OF_MEMORY
#define REQUIRE(condition) if (!(condition)) return INVALID_VALUE

static size_t size_of(const void *pointer) {
  for (int i = 0; i < buffer_count; ++i)
    if (buffers[i].start == pointer && buffers[i].size) return buffers[i].size;
  return 0;
}

static int allocate(void **pointer, size_t size) {
  ENTER;
  REQUIRE(current && size);
  *pointer = buffers[buffer_count].start = calloc(size, 1);
  buffers[buffer_count++].size = size;
  ++live_buffers;
  return 0;
}

static int release(void *pointer) {
  REQUIRE(current && size_of(pointer));
  for (int i = 0; i < buffer_count; ++i)
    if (buffers[i].start == pointer) buffers[i].size = 0;
  --live_buffers;
  running = 0;
  ENTER;
  return 0;
}

static int copy(void *to, const void *from, const void *on_device, size_t size) {
  ENTER;
  REQUIRE(current && !running && size_of(on_device) == size);
  memcpy(to, from, size);
  return 0;
}

static int load(void **module, const void *image) {
  ENTER;
  REQUIRE(current && !memcmp(image, "\177ELF\0binary", 11));
  *module = (void *)MODULE;
  return 0;
}

static int look_up(void **function, void *module, const char *name) {
  ENTER;
  REQUIRE(current && module == (void *)MODULE);
  *function = (void *)FUNCTION;
  return strcmp(name, "entry") ? NOT_FOUND : 0;
}

static int launch(void *function, unsigned blocks, unsigned threads, char *inputs, char *outputs) {
  ENTER;
  REQUIRE(current && function == (void *)FUNCTION && size_of(inputs) == size_of(outputs));
  for (size_t i = 0; i < size_of(outputs); ++i) outputs[i] += inputs[i];
  launched_blocks = blocks, launched_threads = threads, running = 1;
  return 0;
}

static int synchronise(void) {
  ENTER;
  running = 0;
  return 0;
}
