/* A mock of libcuda. The compiler holds each definition to its prototype in NVIDIA's cuda.h. */

#include <cuda.h>
#include <cudaTypedefs.h>
#include "mock.h"

#define CONTEXT ((CUcontext)0x3000)
#define DEVICE 71
#define RELEASE 12000 /* the oldest driver that loads the binaries of ptxas 12.9 */

CUresult cuInit(unsigned flags) { ENTER; REQUIRE(!flags); return 0; }
CUresult cuDriverGetVersion(int *version) { ENTER; *version = RELEASE; return 0; }
CUresult cuDeviceGetCount(int *count) { ENTER; *count = 2; return 0; }
CUresult cuDeviceGet(CUdevice *device, int index) { ENTER; *device = 70 + index; return 0; }

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  ENTER;
  REQUIRE(device == DEVICE);
  memset(name, 'x', length);
  strcpy(name, "Mock GPU");
  return 0;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
  ENTER;
  REQUIRE(device == DEVICE);
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = 10;
  else if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) *value = 3;
  else return INVALID_VALUE;
  return 0;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  ENTER;
  REQUIRE(device == DEVICE);
  *context = CONTEXT;
  return 0;
}

CUresult cuCtxPushCurrent(CUcontext context) { ENTER; REQUIRE(context == CONTEXT); ++current; return 0; }
CUresult cuCtxPopCurrent(CUcontext *context) { --current; ENTER; *context = CONTEXT; return 0; }
CUresult cuCtxSynchronize(void) { return synchronise(); }
CUresult cuMemAlloc(CUdeviceptr *pointer, size_t size) { return allocate((void **)pointer, size); }
CUresult cuMemFree(CUdeviceptr pointer) { return release((void *)pointer); }
CUresult cuModuleLoadData(CUmodule *module, const void *image) { return load((void **)module, image); }

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
  return copy((void *)to, from, (void *)to, size);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
  return copy(to, (void *)from, (void *)from, size);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  return look_up((void **)function, module, name);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **parameters, void **extra) {
  REQUIRE(grid_y * grid_z * block_y * block_z == 1 && !shared && !stream && parameters && !extra);
  for (int i = 0; i < word_count; ++i) words[i] = *(int64_t *)parameters[i];
  if (word_count) return !current;
  return launch(function, grid_x, block_x, *(char **)parameters[0], *(char **)parameters[1]);
}

/* The bindings find every function through this one. As in the driver, a request for a later
   release finds nothing, and so does one for a release whose prototype was another. */
CUresult cuGetProcAddress(const char *name, void **function, int release, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status) {
  *function = NULL;
  REQUIRE(release <= RELEASE);
#define OFFER(known, since) \
  if (!strcmp(name, #known) && release >= since) *function = (PFN_##known##_v##since){known}
  OFFER(cuInit, 2000); OFFER(cuDriverGetVersion, 2020); OFFER(cuDeviceGetCount, 2000);
  OFFER(cuDeviceGet, 2000); OFFER(cuDeviceGetName, 2000); OFFER(cuDeviceGetAttribute, 2000);
  OFFER(cuDevicePrimaryCtxRetain, 7000); OFFER(cuCtxSynchronize, 2000);
  OFFER(cuCtxPushCurrent, 4000); OFFER(cuCtxPopCurrent, 4000);
  OFFER(cuMemAlloc, 3020); OFFER(cuMemFree, 3020);
  OFFER(cuMemcpyHtoD, 3020); OFFER(cuMemcpyDtoH, 3020);
  OFFER(cuModuleLoadData, 2000); OFFER(cuModuleGetFunction, 2000); OFFER(cuLaunchKernel, 4000);
  return 0;
}
