/* Usage: steps LAUNCHES MICROSECONDS [ENDING]. Each launch sleeps that long, so its time is known.
 * With - for LAUNCHES, that number comes from standard input. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpucollect.h"

static void step(int microseconds) {
#pragma acc serial
  if (microseconds) usleep(microseconds);
}

int main(int argc, char **argv) {
  int launches = atoi(argv[1]);
  const char *ending = argc > 3 ? argv[3] : "";
  if (strcmp(argv[1], "-") == 0 && scanf("%d", &launches) != 1) launches = 1;
  gpucollect_region_begin("solve");
  for (int launch = 0; launch < launches; launch++) {
    step(atoi(argv[2]));
    if (strcmp(ending, "fail") == 0) return fputs("the mesh is tangled\n", stderr), 1;
    if (strcmp(ending, "kill") == 0) raise(SIGKILL);
  }
  gpucollect_region_end();
  return 0;
}
