// The yardstick for harness.py: prints the nanoseconds that one raw getpid takes in a bare loop.
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static double time_calls_ns(long calls) {
  struct timespec start;
  struct timespec end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (long call = 0; call < calls; ++call) syscall(SYS_getpid);
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const long calls = strtol(argv[1], NULL, 10);
  time_calls_ns(calls / 4);
  printf("%.4f\n", time_calls_ns(calls) / (double)calls);
}
