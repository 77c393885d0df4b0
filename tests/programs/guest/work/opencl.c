#include "../../opencl/session.h"

void launch_once(void) {
    static cl_command_queue queue;
    static cl_kernel kernel;
    if (!queue) {
        open_session();
        queue = new_queue(0);
        kernel = MADE(clCreateKernel(build("kernel void launch() {}"), "launch", &status));
    }
    size_t one = 1;
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
    OK(clFinish(queue));
}
