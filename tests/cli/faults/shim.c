/* Preloaded into the binary, it makes a fault at an exact place, for root as for anyone.
 *
 * The place is where a file whose path contains FAULT_FILE would grow past FAULT_AT bytes, or is synced at that size.
 * There, FAULT is one of:
 *   kill   SIGKILL
 *   full   the disk is full
 *   stall  it waits for a signal, unless Slurm has restarted the job
 * With FAULT=worker, the first FAULT_AT processes that sleep are killed, and the others do not sleep. That is where the
 * mock driver runs the hanging kernel of faulty.cu. */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int has_stalled;

static int fault_is(const char* kind) { return !strcmp(getenv("FAULT"), kind); }

/* The bytes that this file may still take; negative if there is no fault in its way. */
static long room_in(int file) {
  char link[32], path[4096] = {0};
  struct stat found;
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (file <= 2 || has_stalled || getenv("SLURM_RESTART_COUNT") || fault_is("worker")) return -1;
  if (fstat(file, &found) || !S_ISREG(found.st_mode) || readlink(link, path, sizeof path - 1) < 0) return -1;
  return strstr(path, getenv("FAULT_FILE")) ? atol(getenv("FAULT_AT")) - found.st_size : -1;
}

static int fails(void) {
  if (fault_is("kill")) raise(SIGKILL);
  if (fault_is("stall")) {
    has_stalled = 1;
    dprintf(2, "stalled %d\n", getpid());
    pause();
  }
  errno = ENOSPC;
  return fault_is("full");
}

ssize_t write(int file, const void* bytes, size_t count) {
  const long room = room_in(file);
  if (room == 0 && fails()) return -1;
  return syscall(SYS_write, file, bytes, room > 0 && (size_t)room < count ? (size_t)room : count);
}

int fsync(int file) { return room_in(file) == 0 && fails() ? -1 : syscall(SYS_fsync, file); }

unsigned sleep(unsigned seconds) {
  char mark[32];
  if (!fault_is("worker")) return usleep(1000000 * seconds) ? seconds : 0;
  for (int death = 1; death <= atoi(getenv("FAULT_AT")); death++) {
    snprintf(mark, sizeof mark, "death%d", death);
    if (!mkdir(mark, 0700)) raise(SIGKILL);
  }
  return 0;
}
