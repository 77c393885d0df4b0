/* Preloaded, it only starts a thread. From then on glibc's locks and malloc use atomic instructions,
   as they do beside the collector's writer or any GPU driver. */
#include <pthread.h>
#include <unistd.h>

static void *idle(void *unused) {
    for (;;) pause();
}

__attribute__((constructor)) static void start(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
}
