/* What dbcsr.c and caller.c share. */
#include <stddef.h>

#ifndef RELEASE
#define RELEASE 27
#endif
#if RELEASE < 23
#define OLDER(...) __VA_ARGS__
#else
#define OLDER(...)
#endif

#define CHECKED(call) ((call) ? abort() : (void)0)

typedef struct { int m, n, k, a, b, c, c_block; } HostEntry;

int libsmm_acc_process(const HostEntry* host_stack, const int* device_stack, int size, OLDER(int width,) int type,
                       const double* a, const double* b, double* c, int m, int n, int k, int max_side, int is_uniform,
                       void** stream, void** c_stream);

/* Those that the stand-in got, and those among them whose entries were in the order of their C blocks. */
extern _Atomic int own_stacks, own_grouped_stacks;

int cuInit(unsigned), cuDeviceGetCount(int*), cuDevicePrimaryCtxRetain(void*, int), cuCtxSetCurrent(void*);
int cuStreamCreate(void*, unsigned), cuStreamSynchronize(void*), cuMemAlloc_v2(void*, size_t);
int cuMemcpyHtoDAsync_v2(void*, const void*, size_t, void*), cuMemcpyDtoHAsync_v2(void*, const void*, size_t, void*);
