/* Every kind of NVTX range, through NVIDIA's own header. It fails if a level is wrong. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static nvtxEventAttributes_t with(nvtxMessageType_t type, const void *message) {
    return (nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE, .messageType = type,
                                   .message.ascii = message};
}

static void expect(int level, int expected) {
    if (level == expected || level == NVTX_NO_PUSH_POP_TRACKING) return;
    printf("level %d, not %d\n", level, expected);
    exit(1);
}

static void *end_range(void *id) {
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

int main(void) {
    expect(nvtxRangePushA("solve"), 0);
    for (int i = 0; i < 3; i++) {
        expect(nvtxRangePushW(L"größe"), 1);
        expect(nvtxRangePop(), 1);
    }
    nvtxEventAttributes_t ascii = with(NVTX_MESSAGE_TYPE_ASCII, "ascii"), none = with(0, NULL);
    nvtxRangePushEx(&ascii);
    nvtxRangePushEx(&none);
    nvtxRangePop();
    nvtxRangePop();

    /* "solve" ends while a range of another domain, begun inside it, goes on. */
    nvtxDomainHandle_t mesh = nvtxDomainCreateA("mesh");
    nvtxEventAttributes_t registered =
        with(NVTX_MESSAGE_TYPE_REGISTERED, nvtxDomainRegisterStringA(mesh, "refine"));
    expect(nvtxDomainRangePushEx(mesh, &registered), 0);
    expect(nvtxRangePop(), 0);
    usleep(50000);
    expect(nvtxDomainRangePop(nvtxDomainCreateW(L"mesh")), 0);
    expect(nvtxRangePop(), -1);

    nvtxEventAttributes_t wide = with(NVTX_MESSAGE_TYPE_UNICODE, L"wide");
    nvtxEventAttributes_t registered_wide =
        with(NVTX_MESSAGE_TYPE_REGISTERED, nvtxDomainRegisterStringW(mesh, L"wide"));
    nvtxDomainRangeEnd(mesh, nvtxDomainRangeStartEx(mesh, &wide));
    nvtxDomainRangeEnd(mesh, nvtxDomainRangeStartEx(mesh, &registered_wide));
    nvtxRangeEnd(nvtxRangeStartEx(&ascii));
    nvtxRangeEnd(nvtxRangeStartW(L"größe"));
    nvtxRangeId_t id = nvtxRangeStartA("across threads");
    pthread_t other;
    pthread_create(&other, NULL, end_range, &id);
    pthread_join(other, NULL);
    nvtxMarkA("a mark is no range");
    nvtxDomainDestroy(mesh);

    for (int i = 0; i < 70; i++) nvtxRangePushA("deep");
    for (int i = 0; i < 70; i++) nvtxRangePop();

    nvtxRangePushA("never popped");
    nvtxRangeStartA("never ended");
}
