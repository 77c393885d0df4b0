/* update_to.c in OpenCL. MISTAKE 1 leaves the second upload out, 2 rounds the range down, and 3
   swaps two arguments. */
#include "../../../examples/opencl.h"
#include "common.h"

int main(void) {
    double *u = ramp(N, 1), *wall = ramp(N, 2);
    start("kernel void apply(int n, global double *u, global const double *wall) {"
          "    int i = get_global_id(0);"
          "    if (i < n) u[i] = fma(0.5, u[i], wall[i]);"
          "}");
    cl_mem field = upload(u, N), edge = upload(wall, N);
    cl_kernel apply = MISTAKE == 3 ? bind("apply", N, edge, field, NULL) : bind("apply", N, field, edge, NULL);
    for (int step = 1; step <= STEPS; step++) {
        if (step == 6) {
            wall[33333] = 40;
            if (MISTAKE != 1) clEnqueueWriteBuffer(queue, edge, CL_TRUE, 0, N * sizeof *wall, wall, 0, NULL, NULL);
        }
        launch(apply, MISTAKE == 2 ? N / GROUP_SIZE * GROUP_SIZE : N, 1);
    }
    download(u, field, N);
}
