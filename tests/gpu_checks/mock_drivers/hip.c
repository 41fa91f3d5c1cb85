/* A mock of libamdhip64, with the C signatures that hip-python's docstrings give.
   Device 1 is the one under test, so `current` is the index of the current device. */

#include "mock.h"

enum { ARCH_NAME_OFFSET = 1160 }; /* of gcnArchName in hipDeviceProp_tR0600 */

int hipGetDeviceCount(int *count) { ENTER; *count = 2; return 0; }
int hipDriverGetVersion(int *version) { ENTER; *version = 60342134; return 0; }
int hipRuntimeGetVersion(int *version) { return hipDriverGetVersion(version); }
int hipGetDevice(int *index) { ENTER; *index = current; return 0; }
int hipSetDevice(int index) { if (!index) current = 0; ENTER; current = index; return 0; }
int hipDeviceSynchronize(void) { return synchronise(); }
int hipMalloc(void **pointer, size_t size) { return allocate(pointer, size); }
int hipFree(void *pointer) { return release(pointer); }
int hipMemcpyHtoD(void *to, const void *from, size_t size) { return copy(to, from, to, size); }
int hipMemcpyDtoH(void *to, void *from, size_t size) { return copy(to, from, from, size); }
int hipModuleLoadData(void **module, const void *image) { return load(module, image); }

int hipGetDevicePropertiesR0600(char *properties, int index) {
  ENTER;
  REQUIRE(index == 1);
  strcpy(properties, "Mock GPU");
  strcpy(properties + ARCH_NAME_OFFSET, "gfx942:sramecc+:xnack-");
  return 0;
}

int hipModuleGetFunction(void **function, void *module, const char *name) {
  return look_up(function, module, name);
}

/* `extra` is: 1, the buffer of arguments, 2, a pointer to its size, 3. */
int hipModuleLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                          void *stream, void **parameters, void **extra) {
  REQUIRE(grid_y * grid_z * block_y * block_z == 1 && !shared && !stream && !parameters && extra);
  REQUIRE(extra[0] == (void *)1 && extra[2] == (void *)2 && extra[4] == (void *)3);
  REQUIRE(*(size_t *)extra[3] == (word_count ? word_count : 2) * sizeof(char *));
  memcpy(words, extra[1], word_count * sizeof *words);
  if (word_count) return !current;
  return launch(function, grid_x, block_x, ((char **)extra[1])[0], ((char **)extra[1])[1]);
}
