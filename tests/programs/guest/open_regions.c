/* Regions that never end, that are entered again, and that hold stopped time. With an argument,
 * the program waits in its regions to be killed. */
#include <pthread.h>
#include <unistd.h>

#include "gpucollect.h"

static int total;

static void descend(int depth) {
    gpucollect_region_begin("recursive");
    if (depth > 1) descend(depth - 1); else usleep(100000);
    gpucollect_region_end();
}

static void *work(void *name) {
    gpucollect_region_begin(name);
    while (*(char *)name == 'b') pause();
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    (void)argv;
    gpucollect_region_begin("main");
    pthread_create(&thread, NULL, work, "background");
    pthread_create(&thread, NULL, work, "ended thread");
    pthread_join(thread, NULL);
    descend(5);
    gpucollect_region_begin("stopped");
    gpucollect_stop();
    usleep(1200000);
    gpucollect_start();
    gpucollect_region_end();
    gpucollect_region_begin("long");
    usleep(1600000);
    gpucollect_region_end();
#pragma acc serial copy(total)
    total++;
    while (argc > 1) pause();
    return 0;
}
