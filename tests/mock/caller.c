/* Sends stacks as DBCSR does, and checks every element of the result: caller [until-specialised] [fork] JOB...
 *
 * It runs on the mock of the driver and on a real one. A job is the block sizes of square matrices, such as `13`, or
 * `5,13,0` for a mixed stack, with `f` behind them for floats. Four threads do each, with streams of their own, on all
 * GPUs in turn. With `until-specialised` they repeat it until a stack runs on another kernel than the general one.
 * CALLER_BLOCKS is the number of blocks a side. */
#define _GNU_SOURCE
#include "dbcsr.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, MOST_SIZES = 16, MAX_SIDE = 80, FLOAT = 1, DOUBLE = 3, PAUSE_US = 50000 };
/* The mock says when to stop, and a real driver does not. */
enum { MOST_ROUNDS = 2400, ROUNDS_ON_A_GPU = 40 };

typedef struct {
  int type, is_uniform, longest, size, length;
  HostEntry* entries;
  /* A and B are the same numbers. `product` is what one stack adds to C. */
  double *factors, *product;
} Job;

static Job job;
static int until_specialised;
static _Atomic int wrong_elements, sent_stacks;

static void multiply(double* c) {
  for (const HostEntry* e = job.entries; e < job.entries + job.size; e++)
    for (int l = 0; l < e->k; l++)
      for (int j = 0; j < e->n; j++)
        for (int i = 0; i < e->m; i++)
          c[e->c - 1 + j * e->m + i] += job.factors[e->a - 1 + l * e->m + i] * job.factors[e->b - 1 + l * e->n + j];
}

static void read_job(char* text) {
  const int blocks = getenv("CALLER_BLOCKS") ? atoi(getenv("CALLER_BLOCKS")) : 16;
  int sizes[MOST_SIZES], count = 0;
  job = (Job){.type = strchr(text, 'f') ? FLOAT : DOUBLE};
  for (char* word = strtok(text, ","); word; word = strtok(NULL, ",")) {
    sizes[count] = atoi(word);
    if (sizes[count] > job.longest) job.longest = sizes[count];
    count++;
  }
  job.is_uniform = count == 1;

  int starts[blocks][blocks];
  for (int i = 0; i < blocks; i++)
    for (int j = 0; j < blocks; j++) starts[i][j] = job.length + 1, job.length += sizes[i % count] * sizes[j % count];
  job.entries = malloc(sizeof *job.entries * blocks * blocks * blocks);
  for (int i = 0; i < blocks; i++)
    for (int l = 0; l < blocks; l++)
      for (int j = 0; j < blocks; j++)
        job.entries[job.size++] = (HostEntry){sizes[i % count], sizes[j % count], sizes[l % count],
                                              starts[i][l], starts[l][j], starts[i][j], i * blocks + j + 1};
  /* Small whole numbers give exact sums. */
  job.factors = malloc(job.length * sizeof(double));
  for (int i = 0; i < job.length; i++) job.factors[i] = rand() % 19 - 9;
  job.product = calloc(job.length, sizeof(double));
  multiply(job.product);
}

static void* uploaded(const void* values, size_t bytes, void* stream) {
  void* address;
  CHECKED(cuMemAlloc_v2(&address, bytes));
  CHECKED(cuMemcpyHtoDAsync_v2(address, values, bytes, stream));
  return address;
}

static void* work(void* thread) {
  int gpus;
  void *context, *stream;
  CHECKED(cuDeviceGetCount(&gpus));
  CHECKED(cuDevicePrimaryCtxRetain(&context, (size_t)thread % gpus));
  CHECKED(cuCtxSetCurrent(context));
  CHECKED(cuStreamCreate(&stream, 0));

  const size_t bytes = job.length * sizeof(double);
  int(*offsets)[3] = malloc(job.size * sizeof *offsets);
  for (int i = 0; i < job.size; i++) memcpy(offsets[i], &job.entries[i].a, sizeof *offsets);
  double* result = calloc(1, bytes);
  const int* stack = uploaded(offsets, job.size * sizeof *offsets, stream);
  const double* factors = uploaded(job.factors, bytes, stream);
  double* c = uploaded(result, bytes, stream);

  _Atomic int* specialised = dlsym(RTLD_DEFAULT, "mock_specialised_launches");
  const int most_rounds = !until_specialised ? 1 : specialised ? MOST_ROUNDS : ROUNDS_ON_A_GPU;
  int on_gpu = 0;
  for (int round = 0; round < most_rounds && (round == 0 || !(own_stacks || (specialised && *specialised))); round++) {
    if (round > 0) usleep(PAUSE_US);
    sent_stacks++;
    on_gpu += 0 <= libsmm_acc_process(job.entries, stack, job.size, OLDER(7,) job.type, factors, factors, c, job.longest,
                                      job.longest, job.longest, MAX_SIDE, job.is_uniform, &stream, &stream);
  }
  /* A stack that was left to the CPU must have added nothing. */
  CHECKED(cuMemcpyDtoHAsync_v2(result, c, bytes, stream));
  CHECKED(cuStreamSynchronize(stream));
  for (int i = 0; i < job.length; i++) wrong_elements += result[i] != on_gpu * job.product[i];
  return NULL;
}

int main(int count, char** words) {
  CHECKED(cuInit(0));
  for (char** word = words + 1; word < words + count; word++) {
    if (!strcmp(*word, "until-specialised")) {
      until_specialised = 1;
    } else if (!strcmp(*word, "fork")) {
      const pid_t child = fork();
      if (child == 0) exit(0);
      waitpid(child, NULL, 0);
    } else {
      read_job(*word);
      pthread_t threads[THREADS];
      for (size_t t = 0; t < THREADS; t++) pthread_create(&threads[t], NULL, work, (void*)t);
      for (size_t t = 0; t < THREADS; t++) pthread_join(threads[t], NULL);
    }
  }
  const char* sort = getenv("DBCSR_ACCDRV_STACK_SORT");
  printf("sent %d, own %d, of those grouped %d, wrong elements %d, sort %s\n", sent_stacks, own_stacks,
         own_grouped_stacks, wrong_elements, sort ? sort : "unset");
  return wrong_elements != 0;
}
