/* Stand-in libcudart, for nvcc's programs: the real one works only on the real driver. Like that
 * one, it starts the driver on first use and does everything through the driver's functions. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdlib.h>

enum { MAX_KERNELS = 64 };

static struct kernel {
    const void *stub;
    const char *name;
} kernels[MAX_KERNELS];

static __thread struct {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
} configuration;

static CUcontext context_of(int device) {
    static CUcontext contexts[2];
    cuInit(0);
    if (!contexts[device]) cuDevicePrimaryCtxRetain(&contexts[device], device);
    return contexts[device];
}

cudaError_t cudaSetDevice(int device) { return (cudaError_t)cuCtxSetCurrent(context_of(device)); }

static void start(void) {
    CUdevice device;
    if (cuCtxGetDevice(&device)) cudaSetDevice(0);
}

#define FORWARD(call) { start(); return (cudaError_t)call; }

void **__cudaRegisterFatBinary(void *image) { return image; }
void __cudaRegisterFatBinaryEnd(void **image) {}
void __cudaUnregisterFatBinary(void **image) {}
char __cudaInitModule(void **image) { return 1; }

void __cudaRegisterFunction(void **image, const char *stub, char *symbol, const char *name) {
    static int count;
    if (count == MAX_KERNELS) abort();
    kernels[count++] = (struct kernel){stub, name};
}

cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
    struct kernel *known = kernels;
    while (known->stub != stub) known++;
    return (cudaError_t)cuModuleGetFunction((CUfunction *)kernel, NULL, known->name);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
    configuration = (__typeof__(configuration)){grid, block, shared_bytes, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream) {
    *grid = configuration.grid;
    *block = configuration.block;
    *shared_bytes = configuration.shared_bytes;
    *stream = configuration.stream;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream)
    FORWARD(cuLaunchKernel((CUfunction)kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                           shared_bytes, stream, arguments, NULL))

cudaError_t cudaGetLastError(void) { return cudaSuccess; }
const char *cudaGetErrorString(cudaError_t error) { return "refused by the stand-in runtime"; }

cudaError_t cudaGetDeviceCount(int *count) FORWARD(cuDeviceGetCount(count))
cudaError_t cudaDeviceSynchronize(void) FORWARD(cuCtxSynchronize())
cudaError_t cudaDeviceReset(void) FORWARD(cuDevicePrimaryCtxReset(0))

cudaError_t cudaMalloc(void **at, size_t bytes) FORWARD(cuMemAlloc((CUdeviceptr *)at, bytes))
cudaError_t cudaHostAlloc(void **at, size_t bytes, unsigned flags) FORWARD(cuMemAllocHost(at, bytes))
cudaError_t cudaMallocManaged(void **at, size_t bytes, unsigned flags)
    FORWARD(cuMemAllocManaged((CUdeviceptr *)at, bytes, flags))
cudaError_t cudaMemGetInfo(size_t *available, size_t *total) FORWARD(cuMemGetInfo(available, total))
cudaError_t cudaFree(void *at) FORWARD(cuMemFree((CUdeviceptr)at))
cudaError_t cudaFreeHost(void *at) FORWARD(cuMemFreeHost(at))
cudaError_t cudaMemset(void *to, int value, size_t bytes) FORWARD(cuMemsetD8((CUdeviceptr)to, value, bytes))
cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
    FORWARD((kind == cudaMemcpyDeviceToHost ? cuMemcpyDtoH(to, (CUdeviceptr)from, bytes)
                                            : cuMemcpy((CUdeviceptr)to, (CUdeviceptr)from, bytes)))
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
    FORWARD(cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream))

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) FORWARD(cuStreamCreate(stream, flags))
cudaError_t cudaStreamSynchronize(cudaStream_t stream) FORWARD(cuStreamSynchronize(stream))
cudaError_t cudaEventCreate(cudaEvent_t *event) FORWARD(cuEventCreate(event, 0))
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) FORWARD(cuEventRecord(event, stream))
cudaError_t cudaEventSynchronize(cudaEvent_t event) FORWARD(cuEventSynchronize(event))
cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start_event, cudaEvent_t end_event)
    FORWARD(cuEventElapsedTime(ms, start_event, end_event))

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
    FORWARD(cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode))
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) FORWARD(cuStreamEndCapture(stream, graph))
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *runnable, cudaGraph_t graph, unsigned long long flags)
    FORWARD(cuGraphInstantiateWithFlags(runnable, graph, flags))
cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t stream) FORWARD(cuGraphLaunch(runnable, stream))
