#include "../../cuda/driver_api.h"

void launch_once(void) {
    static CUcontext context;
    if (!context)
        context = use_device(0);
    CHECK(cuCtxSetCurrent(context));
    launch("launch", 1, NULL);
    CHECK(cuCtxSynchronize());
}
