/* A stand-in for DBCSR's own libsmm_acc_process. It leaves every stack to the CPU, after a look at what it was given.
 * Macros make it another build:
 *   HIP, OPENCL  it has that back end's launch
 *   RELEASE      22 has one more argument, and 21 also lacks a function that came with 2.2 */
#include "dbcsr.h"

#include <stdlib.h>

#if defined(HIP)
#define LAUNCH hipModuleLaunchKernel
#elif defined(OPENCL)
#define LAUNCH clEnqueueNDRangeKernel
#else
#define LAUNCH cuLaunchKernel
#endif
__attribute__((weak)) int LAUNCH();
int (*own_launch)() = LAUNCH;
const char own_marks[] = "dbcsr_multiply_generic smm_acc_dnt_";

_Atomic int own_stacks, own_grouped_stacks;

#if RELEASE > 21
int c_dbcsr_acc_device_synchronize(void) { return 0; }
#endif

int libsmm_acc_process(const HostEntry* host_stack, const int* device_stack, int size, OLDER(int width,) int type,
                       const double* a, const double* b, double* c, int m, int n, int k, int max_side, int is_uniform,
                       void** stream, void** c_stream) {
  if (OLDER(width != 7 ||) max_side != 80 || stream != c_stream) abort();
  int(*entries)[3] = malloc(size * sizeof *entries);
  CHECKED(cuMemcpyDtoHAsync_v2(entries, device_stack, size * sizeof *entries, *stream));
  CHECKED(cuStreamSynchronize(*stream));

  /* The same entries, in any order. */
  long long difference = 0;
  int is_grouped = 1;
  for (int i = 0; i < size; i++) {
    difference += (long long)entries[i][0] * entries[i][1] + entries[i][2];
    difference -= (long long)host_stack[i].a * host_stack[i].b + host_stack[i].c;
    if (i > 0 && entries[i][2] < entries[i - 1][2]) is_grouped = 0;
  }
  if (difference) abort();
  free(entries);
  own_stacks++;
  own_grouped_stacks += is_grouped;
  return -1;
}
