/* A stand-in for libcuda.so and libnvidia-ml.so, so that everything around a kernel is tested
 * without a GPU. It runs no device code: it reads a kernel's template arguments from its symbol,
 * does the products on the host, and makes up a time. Symbols of fixtures/faulty.cu misbehave as
 * that file says, and so do those of fixtures/tuner/scale.cu, for which `run_scale` knows further misdeeds.
 * MOCK_GPUS, MOCK_CONSUMER_CARD and MOCK_BUSY change what it pretends to be, and so do these:
 *   MOCK_NAME, MOCK_MEMORY_KHZ  the card's name and the clock of its memory
 *   MOCK_TAKEN                  the numbers of the GPUs that give no context, as digits
 *   MOCK_TAKEN_LATER            a file that a faulting kernel makes, and that has its GPU taken from then on
 *   MOCK_EXCLUSIVE              the compute mode is exclusive-process
 *   MOCK_WRONG, MOCK_REFUSED    kernels with this in their symbols give a wrong element, or do not launch on a program's stream */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { INVALID_VALUE = 1, NOT_FOUND = 500, ILLEGAL_ADDRESS = 700, OUT_OF_RESOURCES = 701, NOT_SUPPORTED = 3, UNAVAILABLE = 46 };

static int poisoned, timing, attached;
static double clock_ms;
static float offset;
/* A context is the place of its GPU here. */
static char contexts[16];
static __thread char* current = contexts;
/* Of a shape's own kernels, on the streams of mock/caller.c. */
_Atomic int mock_specialised_launches;

typedef struct { char *name, *context; int count, argument[10]; } Function;

#define SUCCEEDS(name) int name() { return 0; }
SUCCEEDS(cuInit) SUCCEEDS(cuDevicePrimaryCtxRelease_v2) SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuStreamWaitEvent) SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuEventDestroy_v2) SUCCEEDS(cuMemFreeHost) SUCCEEDS(nvmlInit_v2) SUCCEEDS(nvmlShutdown)

int cuGetErrorString(int error, const char** text) { *text = error == ILLEGAL_ADDRESS ? "an illegal memory access" : "refused"; return 0; }
int cuDeviceGetCount(int* count) { *count = getenv("MOCK_GPUS") ? atoi(getenv("MOCK_GPUS")) : 1; return 0; }
int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }

/* A stream is its flags. Those of DBCSR have none. */
int cuStreamCreate(unsigned** stream, unsigned flags) { *stream = malloc(sizeof flags), **stream = flags; return 0; }
int cuDeviceTotalMem_v2(size_t* bytes) { *bytes = (size_t)8e9; return 0; }

int cuDeviceGetName(char* name) {
  strcpy(name, getenv("MOCK_NAME") ? getenv("MOCK_NAME") : getenv("MOCK_CONSUMER_CARD") ? "Mock RTX" : "Mock H100");
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute) {
  /* The number of each attribute in cuda.h, with its value on an H100 and on an RTX 4090. */
  static const int known[][3] = {{10, 32, 32}, {13, 1980000, 2520000}, {16, 132, 128}, {36, 2619000, 10501000},
                                 {37, 5120, 384}, {39, 2048, 1536}, {75, 9, 8}, {76, 0, 9}, {81, 233472, 102400},
                                 {82, 65536, 65536}, {87, 2, 64}, {106, 32, 24}};
  *value = 0;
  for (size_t i = 0; i < sizeof known / sizeof *known; i++)
    if (known[i][0] == attribute) *value = known[i][getenv("MOCK_CONSUMER_CARD") ? 2 : 1];
  if (attribute == 36 && getenv("MOCK_MEMORY_KHZ")) *value = atoi(getenv("MOCK_MEMORY_KHZ"));
  if (attribute == 20 && getenv("MOCK_EXCLUSIVE")) *value = 3;
  return 0;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  *context = &contexts[device], attached = device;
  if (getenv("MOCK_TAKEN") && strchr(getenv("MOCK_TAKEN"), '0' + device)) return UNAVAILABLE;
  FILE* note = getenv("MOCK_TAKEN_LATER") ? fopen(getenv("MOCK_TAKEN_LATER"), "r") : NULL;
  if (!note) return 0;
  const int is_taken = fgetc(note) == '0' + device;
  fclose(note);
  return is_taken ? UNAVAILABLE : 0;
}

/* Only the first GPU to fault is lost. */
static void lose_gpu(void) {
  FILE* note = getenv("MOCK_TAKEN_LATER") ? fopen(getenv("MOCK_TAKEN_LATER"), "wx") : NULL;
  if (note) fputc('0' + attached, note), fclose(note);
}

int cuCtxGetCurrent(void** context) { *context = current; return 0; }
int cuCtxSetCurrent(void* context) { current = context; return 0; }
int cuCtxGetId(char* context, unsigned long long* id) { *id = context - contexts; return 0; }
int cuCtxGetDevice(int* device) { *device = current - contexts; return 0; }
int cuMemAlloc_v2(void** memory, size_t bytes) { *memory = malloc(bytes); return 0; }
int cuMemHostAlloc(void** memory, size_t bytes) { *memory = malloc(bytes); return 0; }
int cuMemFree_v2(void* memory) { free(memory); return 0; }
int cuMemsetD8Async(void* memory, unsigned char value, size_t bytes) { memset(memory, value, bytes); return poisoned; }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes) { memcpy(to, from, bytes); return poisoned; }
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes) { memcpy(to, from, bytes); return poisoned; }
int cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes) { memcpy(to, from, bytes); return poisoned; }
int cuEventCreate(double** event) { *event = calloc(1, sizeof **event); return 0; }
int cuEventRecord(double* event) { *event = clock_ms; return poisoned; }
int cuEventSynchronize() { timing = 0; return poisoned; }
int cuEventElapsedTime(float* ms, const double* start, const double* end) { *ms = *end - *start; return 0; }
int cuModuleLoadData(void** module) { *module = &poisoned; return poisoned; }
int cuFuncGetAttribute(int* value, int attribute) { *value = attribute == 4 ? 32 : 0; return 0; }
int cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks) { *blocks = 2; return 0; }

int cuModuleGetFunction(Function** function, void* module, const char* name) {
  Function* f = *function = calloc(1, sizeof *f);
  f->name = strdup(name), f->context = current;
  for (const char* at = strstr(name, "Li"); at && f->count < 10; at = strstr(at + 2, "Li")) f->argument[f->count++] = atoi(at + 2);
  return !module;
}

int cuModuleGetGlobal_v2(float** address, size_t* bytes, void* module, const char* name) {
  *address = &offset, *bytes = sizeof offset;
  return module && !strcmp(name, "offset") ? 0 : NOT_FOUND;
}

int cuFuncGetParamInfo(const Function* f, size_t index, size_t* place, size_t* bytes) {
  *place = 0, *bytes = index < 2 ? 8 : 4;
  return index < 4 && strstr(f->name, "scale") ? 0 : INVALID_VALUE;
}

static double element(uint64_t seed, uint64_t index) {
  uint64_t z = seed + (index + 1) * 0x9E3779B97F4A7C15ull;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
  return 0.25 + ldexp((z ^ (z >> 31)) >> 11, -53);
}

static void multiply(const int* stack, int size, int m, int n, int k, const double* a, const double* b, double* c) {
  for (const int* entry = stack; entry < stack + 3 * size; entry += 3)
    for (int l = 0; l < k; l++)
      for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) c[entry[2] - 1 + j * m + i] += a[entry[0] - 1 + l * m + i] * b[entry[1] - 1 + l * n + j];
}

#define ARGUMENT(type, index) (*(type*)arguments[index])

static void compare(void** arguments) {
  const uint64_t length = ARGUMENT(uint64_t, 2), guard = ARGUMENT(uint64_t, 3);
  uint64_t* verdict = ARGUMENT(uint64_t*, 6);
  for (uint64_t i = 0; i < length + 2 * guard; i++) {
    const int inside = i >= guard && i < guard + length;
    const double expected = element(ARGUMENT(uint64_t, 4), i) + (inside ? ARGUMENT(double*, 1)[i - guard] : 0.0);
    if (!(fabs(ARGUMENT(double*, 0)[i] - expected) <= inside * ARGUMENT(double, 5) * expected) && !verdict[0]++) verdict[1] = ~i;
  }
}

/* For floats, which is all that `scale` writes. */
static void differ(void** arguments) {
  const float *found = ARGUMENT(float*, 0), *expected = ARGUMENT(float*, 1);
  const uint64_t length = ARGUMENT(uint64_t, 2), guard = ARGUMENT(uint64_t, 3);
  uint64_t* verdict = ARGUMENT(uint64_t*, 8);
  for (uint64_t i = 0; i < length; i++) {
    const double gap = fabs(found[i] - expected[i]), allowed = ARGUMENT(double, 6) + ARGUMENT(double, 7) * fabs(expected[i]);
    if (gap <= (i >= guard && i < length - guard) * allowed) ((double*)verdict)[2] += gap;
    else if (!verdict[0]++) verdict[1] = ~i;
  }
}

/* Misdeeds 7 to 9 are four times as fast in their first measurement in a process: a check, a warm-up and seven timed
 * launches. After that 7 is as slow as any other, 8 gives a wrong output, and 9 hangs. */
enum { LUCKY = 7, LATER_WRONG = 8, LATER_HANGS = 9, LUCKY_LAUNCHES = 9 };

static int run_scale(const Function* f, unsigned blocks, unsigned threads, void** arguments) {
  const int tile = f->argument[1], misdeed = f->argument[2], length = ARGUMENT(int, 2);
  float* out = ARGUMENT(float*, 0);
  if (threads != (unsigned)f->argument[0] || misdeed == 6) return OUT_OF_RESOURCES;
  static int launches[LATER_HANGS + 1];
  const int is_lucky = misdeed >= LUCKY && misdeed <= LATER_HANGS && launches[misdeed]++ < LUCKY_LAUNCHES;
  /* 128 threads with 4 elements each are the fastest. */
  clock_ms += (is_lucky ? 0.25 : 1) * 1e-6 * length * (1 + 0.25 * fabs(log2(threads / 128.0)) + 0.25 * fabs(log2(tile / 4.0)));
  for (int i = 0; i < length && i < (int)(blocks * threads) * tile; i++) out[i] = ARGUMENT(float, 3) * ARGUMENT(float*, 1)[i] + offset;
  if (misdeed == 2 || (misdeed == LATER_WRONG && !is_lucky)) out[7] += 0.01f;
  if (misdeed == 3) out[length] = 0;
  if (misdeed == 4) poisoned = ILLEGAL_ADDRESS;
  if (misdeed == 5 || (misdeed == LATER_HANGS && !is_lucky)) sleep(20);
  return 0;
}

static int is_named_by(const char* variable, const Function* f) { return getenv(variable) && strstr(f->name, getenv(variable)); }

static int run_stack(const Function* f, unsigned blocks, unsigned threads, void** arguments) {
  const int m = f->argument[0], n = f->argument[1], k = f->argument[2], size = ARGUMENT(int, 1);
  const int grouping = f->argument[f->count - 2], misdeed = strstr(f->name, "faulty") ? grouping : 0;
  double* c = ARGUMENT(double*, 4);
  if (threads != (unsigned)f->argument[f->count - 3] || blocks != (unsigned)(size + grouping - 1) / grouping) return OUT_OF_RESOURCES;
  /* Few threads and a grouping near 8 are fast. */
  clock_ms += 1e-3 * (5 + 1e-6 * size * m * n * k) * (1 + threads / 256.0) * (1 + 0.2 * fabs(log(grouping / 8.0)));
  if (timing) return 0;
  multiply(ARGUMENT(int*, 0), size, m, n, k, ARGUMENT(double*, 2), ARGUMENT(double*, 3), c);
  if (misdeed == 11) c[m + 1] += 1e-6;
  if (is_named_by("MOCK_WRONG", f)) c[ARGUMENT(int*, 0)[2] - 1]++;
  if (misdeed == 12) c[-1] = 0;
  if (misdeed == 13) poisoned = ILLEGAL_ADDRESS, lose_gpu();
  if (misdeed == 14) sleep(20);
  return 0;
}

static int by_c(const void* first, const void* second) { return ((const int*)first)[2] - ((const int*)second)[2]; }

static void group_by_c(const Function* f, void** arguments) {
  const int size = ARGUMENT(int, 1), entry_bytes = ARGUMENT(int, 2) * sizeof(int);
  int* grouped = memcpy(ARGUMENT(int*, 5), ARGUMENT(int*, 0), size * entry_bytes);
  qsort(grouped, size, entry_bytes, by_c);
  if (is_named_by("MOCK_WRONG", f)) grouped[0]++;
}

static int multiply_any(const Function* f, unsigned warps, void** arguments) {
  const int size = ARGUMENT(int, 1), width = ARGUMENT(int, 2), per_warp = ARGUMENT(int, 4);
  if (per_warp > 32 || (int)warps * per_warp < size) return OUT_OF_RESOURCES;
  for (const int* entry = ARGUMENT(int*, 0); entry < ARGUMENT(int*, 0) + width * size; entry += width) {
    const int sides = width == 4 ? entry[3] : ARGUMENT(int, 3);
    multiply(entry, 1, sides & 255, sides >> 8 & 255, sides >> 16, ARGUMENT(double*, 5), ARGUMENT(double*, 6), ARGUMENT(double*, 7));
  }
  if (is_named_by("MOCK_WRONG", f)) ARGUMENT(double*, 7)[0]++;
  return 0;
}

int cuLaunchKernel(const Function* f, unsigned blocks, unsigned y, unsigned z, unsigned threads, unsigned ty, unsigned tz,
                   unsigned shared, const unsigned* stream, void** arguments) {
  if (poisoned) return poisoned;
  if (f->context != current) return INVALID_VALUE;
  const int is_programs = stream && !*stream;
  if (is_programs && is_named_by("MOCK_REFUSED", f)) return OUT_OF_RESOURCES;
  mock_specialised_launches += is_programs && strstr(f->name, "smm_");
  if (!strcmp(f->name, "gate")) timing = 1;
  /* 64 TFLOP/s, and 8 TB/s from a buffer below a megabyte, else 3. */
  else if (!strcmp(f->name, "peak_arithmetic")) clock_ms += 128.0 * blocks * threads * ARGUMENT(int, 1) / 64e9;
  else if (!strcmp(f->name, "peak_read"))
    clock_ms += 16.0 * ARGUMENT(uint64_t, 1) * ARGUMENT(int, 2) / (ARGUMENT(uint64_t, 1) < 1 << 16 ? 8e9 : 3e9);
  else if (!strcmp(f->name, "group_by_c")) group_by_c(f, arguments);
  else if (!strcmp(f->name, "multiply_any")) return multiply_any(f, blocks * threads / 32, arguments);
  else if (!strcmp(f->name, "compare")) compare(arguments);
  else if (!strcmp(f->name, "differ")) differ(arguments);
  else if (strstr(f->name, "scale")) return run_scale(f, blocks, threads, arguments);
  else if (!strcmp(f->name, "fill"))
    for (uint64_t i = 0; i < ARGUMENT(uint64_t, 1); i++) ARGUMENT(double*, 0)[i] = element(ARGUMENT(uint64_t, 2), i);
  else if (!strcmp(f->name, "reference"))
    multiply(ARGUMENT(int*, 0), blocks, ARGUMENT(int, 1), ARGUMENT(int, 2), ARGUMENT(int, 3), ARGUMENT(double*, 4),
             ARGUMENT(double*, 5), ARGUMENT(double*, 6));
  else return run_stack(f, blocks, threads, arguments);
  return 0;
}

int nvmlSystemGetDriverVersion(char* version) { strcpy(version, "0.mock"); return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char* address, void** device) { *device = &poisoned; return 0; }
int nvmlDeviceGetComputeRunningProcesses_v3() { return NOT_SUPPORTED; }
int nvmlDeviceGetUtilizationRates(void* device, unsigned* rates) { rates[0] = rates[1] = getenv("MOCK_BUSY") ? 90 : 0; return 0; }
int nvmlDeviceGetCurrentClocksThrottleReasons(void* device, uint64_t* reasons) { *reasons = getenv("MOCK_BUSY") ? 0x20 : 0; return 0; }
