/* Lets `kernelseer run` reach a DBCSR that is linked statically. Compile it, and add to the program's link line:
 *
 *     kernelseer_stub.o -Wl,--wrap=libsmm_acc_process -ldl
 *
 * Without `kernelseer run`, every call goes straight to DBCSR. This file is under kernelseer's MIT licence. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdint.h>

/* Each argument is an integer or a pointer, and no release of DBCSR has more than these. */
#define PARAMETERS intptr_t p0, intptr_t p1, intptr_t p2, intptr_t p3, intptr_t p4, intptr_t p5, intptr_t p6, intptr_t p7, \
                   intptr_t p8, intptr_t p9, intptr_t p10, intptr_t p11, intptr_t p12, intptr_t p13, intptr_t p14
typedef int Process(PARAMETERS);

Process __real_libsmm_acc_process;
static Process* process = __real_libsmm_acc_process;

/* Releases before 2.2 lack this function, so they fail to link. Their arguments cannot be told from today's. */
int c_dbcsr_acc_device_synchronize(void);
__attribute__((used)) static int (*const needs_release_2_2)(void) = c_dbcsr_acc_device_synchronize;

__attribute__((constructor)) static void look_for_kernelseer(void) {
  Process* (*wrap)(Process*);
  *(void**)&wrap = dlsym(RTLD_DEFAULT, "kernelseer_wrap");
  if (wrap) process = wrap(process);
}

int __wrap_libsmm_acc_process(PARAMETERS) {
  return process(p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13, p14);
}
