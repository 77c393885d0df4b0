// Level Zero programs with known counts, for the stand-in driver: scenarios NAME [COUNT]
#include <dlfcn.h>
#include <level_zero/ze_api.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(call) ((call) ? (fprintf(stderr, "%s failed\n", #call), exit(1)) : (void)0)
enum { COMPUTE, COPY, QUEUE_IN_ORDER = 2, BYTES = 1 << 20 };

static ze_driver_handle_t driver;
static ze_device_handle_t devices[2];
static ze_context_handle_t context;
static ze_module_handle_t module;
static ze_kernel_handle_t scale;

static ze_kernel_handle_t kernel_named(const char *name) {
    ze_kernel_handle_t kernel;
    CHECK(zeKernelCreate(module, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name}, &kernel));
    CHECK(zeKernelSetGroupSize(kernel, 32, 2, 1));
    return kernel;
}

static ze_command_list_handle_t immediate_list(int device, int ordinal, int flags) {
    ze_command_list_handle_t list;
    ze_command_queue_desc_t description = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .ordinal = ordinal, .flags = flags};
    CHECK(zeCommandListCreateImmediate(context, devices[device], &description, &list));
    return list;
}

static ze_command_list_handle_t regular_list(int ordinal) {
    ze_command_list_handle_t list;
    CHECK(zeCommandListCreate(context, devices[0], &(ze_command_list_desc_t){ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC, NULL, ordinal}, &list));
    return list;
}

static ze_command_queue_handle_t queue_on(int ordinal) {
    ze_command_queue_handle_t queue;
    CHECK(zeCommandQueueCreate(context, devices[0], &(ze_command_queue_desc_t){ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, NULL, ordinal}, &queue));
    return queue;
}

static ze_event_handle_t event_with(ze_event_pool_flags_t flags) {
    ze_event_pool_handle_t pool;
    ze_event_handle_t event;
    ze_event_pool_desc_t description = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL, ZE_EVENT_POOL_FLAG_HOST_VISIBLE | flags, 1};
    CHECK(zeEventPoolCreate(context, &description, 0, NULL, &pool));
    CHECK(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &event));
    return event;
}

// It takes a microsecond for each group.
static void launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel, uint32_t groups, ze_event_handle_t signal) {
    CHECK(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){groups, 1, 1}, signal, 0, NULL));
}

static void wait_for(ze_command_list_handle_t list) {
    ze_event_handle_t done = event_with(0);
    CHECK(zeCommandListAppendBarrier(list, done, 0, NULL));
    CHECK(zeEventHostSynchronize(done, UINT64_MAX));
}

static void *on_device(int device) {
    void *address;
    CHECK(zeMemAllocDevice(context, &(ze_device_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC}, BYTES, 0, devices[device], &address));
    return address;
}

static void immediate(void) {
    ze_command_list_handle_t list = immediate_list(0, COMPUTE, 0), copies = immediate_list(0, COPY, 0);
    for (int i = 0; i < 600; i++)
        CHECK(zeCommandListAppendLaunchKernel(list, scale, &(ze_group_count_t){5, 2, 2}, NULL, 0, NULL));
    printf("%x\n", zeCommandListAppendLaunchKernel(list, scale, &(ze_group_count_t){0}, NULL, 0, NULL));
    printf("%x\n", zeKernelSetGroupSize(scale, 4096, 1, 1));
    // The driver gives the next kernel the same address.
    ze_kernel_handle_t passing = kernel_named("cooperative");
    CHECK(zeCommandListAppendLaunchCooperativeKernel(list, passing, &(ze_group_count_t){7, 1, 1}, NULL, 0, NULL));
    CHECK(zeKernelDestroy(passing));
    CHECK(zeCommandListAppendLaunchKernelIndirect(list, kernel_named("indirect"), &(ze_group_count_t){3, 1, 1}, NULL, 0, NULL));
    ze_command_list_handle_t on_other = immediate_list(1, COMPUTE, 0);
    launch(on_other, kernel_named("_ZTSN6solver5triadIfEE"), 9, NULL);

    static char host[BYTES];
    void *a = on_device(0), *b = on_device(0), *far = on_device(1), *pinned, *shared;
    ze_host_mem_alloc_desc_t for_host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    CHECK(zeMemAllocHost(context, &for_host, 4096, 0, &pinned));
    CHECK(zeMemAllocShared(context, &(ze_device_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC}, &for_host, 8192, 0, NULL, &shared));
    CHECK(zeCommandListAppendMemoryCopy(copies, a, host, BYTES, NULL, 0, NULL));
    CHECK(zeCommandListAppendMemoryCopy(copies, (char *)a + 8, pinned, 2048, NULL, 0, NULL));
    CHECK(zeCommandListAppendMemoryCopy(copies, b, shared, 4096, NULL, 0, NULL));
    CHECK(zeCommandListAppendMemoryCopyFromContext(copies, far, context, a, 10240, NULL, 0, NULL));
    CHECK(zeCommandListAppendMemoryCopy(copies, pinned, host, 1024, NULL, 0, NULL));
    ze_copy_region_t region = {.width = 512, .height = 6};
    CHECK(zeCommandListAppendMemoryCopyRegion(copies, host, &region, 512, 0, a, &region, 1024, 0, NULL, 0, NULL));
    CHECK(zeCommandListAppendMemoryFill(copies, b, "ab", 2, 5120, NULL, 0, NULL));
    wait_for(list), wait_for(copies), wait_for(on_other);
    printf("%.4s\n", (char *)b);
    CHECK(zeMemFree(context, a));
}

// Prints what it sees of its own events, which a tracer must not change.
static void own_events(void) {
    ze_command_list_handle_t list = immediate_list(0, COMPUTE, 0), in_order = immediate_list(0, COMPUTE, QUEUE_IN_ORDER);
    ze_event_handle_t timed = event_with(ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP), plain = event_with(0);
    ze_event_handle_t gate = event_with(0), shared = event_with(ZE_EVENT_POOL_FLAG_IPC);

    CHECK(zeCommandListAppendLaunchKernel(list, kernel_named("timed"), &(ze_group_count_t){30, 1, 1}, timed, 1, &gate));
    printf("before the gate opens: %d\n", zeEventQueryStatus(timed));
    CHECK(zeEventHostSignal(gate));
    CHECK(zeEventHostSynchronize(timed, UINT64_MAX));

    ze_kernel_handle_t reused = kernel_named("reused"), reset_on_device = kernel_named("reset_on_device");
    for (int i = 1; i <= 10; i++) {
        launch(list, reused, i, plain);
        while (zeEventQueryStatus(plain)) usleep(50);
        CHECK(zeEventHostReset(plain));
    }
    for (int i = 1; i <= 10; i++) {
        launch(list, reset_on_device, i, plain);
        CHECK(zeCommandListAppendBarrier(list, NULL, 1, &plain));
        CHECK(zeCommandListAppendEventReset(list, plain));
    }
    ze_event_handle_t brief = event_with(0);
    launch(list, kernel_named("destroyed"), 4, brief);
    while (zeEventQueryStatus(brief)) usleep(50);
    CHECK(zeEventDestroy(brief));

    launch(in_order, kernel_named("bracketed"), 200, shared);
    CHECK(zeEventHostSynchronize(shared, UINT64_MAX));
    wait_for(list);
    ze_kernel_timestamp_result_t ticks;
    CHECK(zeEventQueryKernelTimestamp(timed, &ticks));
    printf("%u ticks\n", (uint32_t)(ticks.global.kernelEnd - ticks.global.kernelStart));
    printf("%d %d %d\n", zeEventQueryStatus(timed), zeEventQueryStatus(plain), zeEventQueryStatus(shared));
}

static void executed_again(void) {
    ze_command_queue_handle_t queue = queue_on(COMPUTE);
    ze_command_list_handle_t list = regular_list(COMPUTE), resetting = regular_list(COMPUTE);
    ze_event_handle_t never_reset = event_with(0), passing = event_with(0);
    launch(list, scale, 3, NULL);
    launch(list, kernel_named("with_event"), 5, never_reset);
    launch(resetting, kernel_named("reset_in_list"), 7, passing);
    CHECK(zeCommandListAppendWaitOnEvents(resetting, 1, &passing));
    CHECK(zeCommandListAppendEventReset(resetting, passing));
    printf("not closed: %x\n", zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    CHECK(zeCommandListClose(list));
    CHECK(zeCommandListClose(resetting));

    ze_fence_handle_t fence;
    CHECK(zeFenceCreate(queue, &(ze_fence_desc_t){ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));
    for (int i = 0; i < 10; i++) {
        CHECK(zeCommandQueueExecuteCommandLists(queue, 2, (ze_command_list_handle_t[]){list, resetting}, fence));
        CHECK(zeFenceHostSynchronize(fence, UINT64_MAX));
        CHECK(zeFenceReset(fence));
    }
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 15; i++) CHECK(zeCommandQueueExecuteCommandLists(queue, 2, (ze_command_list_handle_t[]){list, list}, NULL));
        CHECK(zeCommandQueueSynchronize(queue, UINT64_MAX));
    }
    CHECK(zeCommandListReset(list));
    launch(list, kernel_named("after_reset"), 2, NULL);
    CHECK(zeCommandListClose(list));
    CHECK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    CHECK(zeCommandQueueSynchronize(queue, UINT64_MAX));
    launch(regular_list(COMPUTE), kernel_named("never_executed"), 1, NULL);
}

// A function that is later than the header: from the loader, or under its other name from the driver.
static ze_result_t (*later(const char *in_loader, const char *in_driver))() {
    void *function = dlsym(RTLD_DEFAULT, in_loader);
    if (getenv("STANDIN_EXTENSIONS")) CHECK(zeDriverGetExtensionFunctionAddress(driver, in_driver ?: in_loader, &function));
    return function;
}

static void with_parameters(void) {
    static char host[4096];
    ze_command_list_handle_t list = immediate_list(0, COMPUTE, 0), recorded = regular_list(COMPUTE);
    void *memory = on_device(0);
    CHECK(later("zeCommandListAppendMemoryFillWithParameters", NULL)(list, memory, "ab", 2ul, 2048ul, NULL, NULL, 0, NULL));
    CHECK(later("zeCommandListAppendMemoryCopyWithParameters", NULL)(list, host, memory, 4096ul, NULL, NULL, 0, NULL));
    CHECK(later("zeCommandListAppendLaunchKernelWithArguments", NULL)(
        list, kernel_named("with_arguments"), (ze_group_count_t){3, 2, 1}, (ze_group_count_t){8, 4, 2}, NULL, NULL, NULL, 0, NULL));
    launch(recorded, scale, 5, NULL);
    CHECK(zeCommandListClose(recorded));
    for (int i = 0; i < 3; i++) {
        CHECK(later("zeCommandListImmediateAppendCommandListsWithParameters", NULL)(list, 1, &recorded, NULL, NULL, 0, NULL));
        wait_for(list);
    }
    printf("%.4s\n", host);
}

// The capture spreads to a second list through an event, and leaves a third alone.
static void graph(void) {
    static char host[4096];
    ze_command_list_handle_t list = immediate_list(0, COMPUTE, 0), forked = immediate_list(0, COMPUTE, 0);
    ze_event_handle_t fork = event_with(0), join = event_with(0);
    void *memory = on_device(0), *graph, *executable;
    CHECK(later("zeCommandListBeginGraphCaptureExt", "zeCommandListBeginGraphCaptureExp")(list, NULL));
    CHECK(zeCommandListAppendMemoryCopy(list, memory, host, sizeof host, NULL, 0, NULL));
    CHECK(zeCommandListAppendSignalEvent(list, fork));
    CHECK(zeCommandListAppendWaitOnEvents(forked, 1, &fork));
    launch(forked, kernel_named("in_graph"), 2, join);
    CHECK(zeCommandListAppendBarrier(list, NULL, 1, &join));
    ze_command_list_handle_t apart = immediate_list(0, COMPUTE, 0);
    launch(apart, scale, 4, NULL);
    wait_for(apart);
    // The driver's own take the place for the result first.
    int is_exp = !!getenv("STANDIN_EXTENSIONS");
    CHECK(later("zeCommandListEndGraphCaptureExt", "zeCommandListEndGraphCaptureExp")(list, is_exp ? &graph : NULL, is_exp ? NULL : &graph));
    CHECK(later("zeGraphInstantiateExt", "zeCommandListInstantiateGraphExp")(graph, is_exp ? &executable : NULL, is_exp ? NULL : &executable));
    CHECK(later("zeGraphDestroyExt", "zeGraphDestroyExp")(graph));
    for (int i = 0; i < 5; i++) CHECK(later("zeCommandListAppendGraphExt", "zeCommandListAppendGraphExp")(list, executable, NULL, NULL, 0, NULL));
    launch(forked, scale, 6, NULL);
    wait_for(list), wait_for(forked);
}

static void long_kernel(void) {
    ze_command_list_handle_t list = immediate_list(0, COMPUTE, QUEUE_IN_ORDER);
    launch(list, kernel_named("long"), 3500000, NULL);
    launch(list, scale, 5, NULL);
    wait_for(list);
}

static void untimable(void) {
    ze_command_list_handle_t list = immediate_list(0, COMPUTE, 0), copies = regular_list(COPY);
    launch(list, scale, 1, event_with(ZE_EVENT_POOL_FLAG_IPC));
    wait_for(list);
    static char host[BYTES];
    ze_event_handle_t gate = event_with(0);
    ze_command_queue_handle_t queue = queue_on(COPY);
    CHECK(zeCommandListAppendMemoryCopy(copies, on_device(0), host, BYTES, NULL, 1, &gate));
    CHECK(zeCommandListClose(copies));
    for (int i = 0; i < 3; i++) CHECK(zeCommandQueueExecuteCommandLists(queue, 1, &copies, NULL));
    CHECK(zeEventHostSignal(gate));
    CHECK(zeCommandQueueSynchronize(queue, UINT64_MAX));
}

static void tidy(void) {
    ze_command_queue_handle_t queue = queue_on(COMPUTE);
    ze_command_list_handle_t list = regular_list(COMPUTE);
    launch(list, scale, 1, NULL);
    CHECK(zeCommandListClose(list));
    CHECK(zeCommandQueueExecuteCommandLists(queue, 2, (ze_command_list_handle_t[]){list, list}, NULL));
    CHECK(zeCommandQueueSynchronize(queue, UINT64_MAX));
    CHECK(zeCommandListDestroy(list));
    CHECK(zeCommandQueueDestroy(queue));
    CHECK(zeContextDestroy(context));
}

static void *launches(void *count) {
    ze_command_list_handle_t list = immediate_list(0, COMPUTE, 0);
    for (long i = 0; i < (long)count; i++) launch(list, scale, 1, NULL);
    wait_for(list);
    return NULL;
}

static void threads_and_a_fork(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, launches, (void *)1000);
    if (!fork()) exit(0);
    wait(NULL);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

// The CPU time of launches and waits, without the stand-in's engines and its way of waiting.
static _Atomic long launching_ns;

static long thread_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000000 + used.tv_nsec;
}

// Each thread has a list and a kernel of its own, as each of SYCL's queues would.
static void *launches_in_batches(void *count) {
    enum { BATCH = 100 };
    ze_command_list_handle_t list = immediate_list(0, COMPUTE, QUEUE_IN_ORDER);
    ze_kernel_handle_t kernel = kernel_named("scale");
    ze_event_handle_t done = event_with(0);
    for (long batch = 0; batch < (long)count / BATCH; batch++) {
        launching_ns -= thread_ns();
        for (int i = 1; i <= BATCH; i++) launch(list, kernel, 1, i == BATCH ? done : NULL);
        launching_ns += thread_ns();
        while (zeEventQueryStatus(done)) usleep(500);
        launching_ns -= thread_ns();
        CHECK(zeEventHostSynchronize(done, UINT64_MAX));
        CHECK(zeEventHostReset(done));
        launching_ns += thread_ns();
    }
    return NULL;
}

// What the wait shows to have finished is on another list than its event.
static void killed_after_wait(void) {
    ze_command_list_handle_t first = immediate_list(0, COMPUTE, 0), second = immediate_list(0, COMPUTE, 0);
    ze_event_handle_t ran = event_with(0), done = event_with(0);
    launch(first, scale, 6, ran);
    CHECK(zeCommandListAppendBarrier(second, done, 1, &ran));
    CHECK(zeEventHostSynchronize(done, UINT64_MAX));
    ze_command_list_handle_t third = immediate_list(0, COMPUTE, 0);
    launch(third, kernel_named("alone"), 3, NULL);
    wait_for(third);
    raise(SIGKILL);
}

static void many_threads(int count, long launches) {
    pthread_t threads[count];
    for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, launches_in_batches, (void *)(launches / count));
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    if (getenv("PRINT_TIME")) printf("%ld\n", launching_ns);
}

static void *ask_for_devices(void *unused) {
    CHECK(zeDeviceGet(driver, &(uint32_t){0}, NULL));
    return unused;
}

static void *start_threads(void *unused) {
    for (pthread_t thread;; pthread_join(thread, NULL)) pthread_create(&thread, NULL, ask_for_devices, NULL);
    return unused;
}

// A thread's first call and its end take a lock in the tracing layer, so some forks meet it held.
static void forks_among_new_threads(void) {
    pthread_t starter;
    int status, hung = 0;
    for (int i = 0; i < 6; i++) pthread_create(&starter, NULL, start_threads, NULL);
    for (int i = 0; i < 1500 && !hung; i++) {
        if (!fork()) alarm(5), exit(0);
        wait(&status);
        hung = status;
    }
    if (hung) fprintf(stderr, "a child ended with signal %d (%d means that it hung)\n", WTERMSIG(hung), SIGALRM);
    _exit(hung != 0);
}

static ze_event_handle_t done;
static void destroy_at_exit(void) { zeEventDestroy(done); }

// Only the first launch can finish, and the program never waits through Level Zero.
static void unfinished(void) {
    ze_command_list_handle_t list = immediate_list(0, COMPUTE, 0);
    ze_event_handle_t gate = event_with(0);
    done = event_with(0);
    atexit(destroy_at_exit);
    launch(list, scale, 6, done);
    CHECK(zeCommandListAppendLaunchKernel(list, kernel_named("stuck"), &(ze_group_count_t){1, 1, 1}, NULL, 1, &gate));
    while (zeEventQueryStatus(done)) usleep(50);
}

int main(int count, char **words) {
    CHECK(zeInit(ZE_INIT_FLAG_GPU_ONLY));
    CHECK(zeDriverGet(&(uint32_t){1}, &driver));
    CHECK(zeDeviceGet(driver, &(uint32_t){2}, devices));
    CHECK(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
    uint32_t spirv = 0x07230203;
    ze_module_desc_t code = {ZE_STRUCTURE_TYPE_MODULE_DESC, NULL, ZE_MODULE_FORMAT_IL_SPIRV, 4, (uint8_t *)&spirv};
    CHECK(zeModuleCreate(context, devices[0], &code, &module, NULL));
    scale = kernel_named("scale");

#define IS(scenario) !strcmp(words[1], scenario)
    if (IS("immediate")) immediate();
    if (IS("own-events")) own_events();
    if (IS("executed-again")) executed_again();
    if (IS("with-parameters")) with_parameters();
    if (IS("graph")) graph();
    if (IS("long")) long_kernel();
    if (IS("untimable")) untimable();
    if (IS("tidy")) tidy();
    if (IS("launches")) launches((void *)atol(words[2]));
    if (IS("threads")) threads_and_a_fork();
    if (IS("many-threads")) many_threads(atoi(words[2]), atol(words[3]));
    if (IS("killed-after-wait")) killed_after_wait();
    if (IS("forks")) forks_among_new_threads();
    if (IS("unfinished") || IS("killed")) unfinished();
    while (IS("killed")) pause();
}
