#include "../../../standins/rocm/device.h"

#include <hip/hip_runtime_api.h>

void launch_once(void) {
    static struct kernel kernel = {"launch"};
    if (hipLaunchKernel(&kernel, (dim3){1, 1, 1}, (dim3){64, 1, 1}, NULL, 0, NULL) || hipDeviceSynchronize())
        exit(1);
}
