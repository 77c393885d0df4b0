#include <level_zero/ze_api.h>
#include <stdlib.h>

#define CHECK(call) ((call) ? exit(1) : (void)0)
#define DESCRIBE(type, TYPE, ...) &(ze_##type##_desc_t){ZE_STRUCTURE_TYPE_##TYPE##_DESC, __VA_ARGS__}

static ze_command_list_handle_t list;
static ze_kernel_handle_t kernel;

static void open_gpu(void) {
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    ze_context_handle_t context;
    ze_module_handle_t module;
    uint32_t spirv = 0x07230203;
    CHECK(zeInit(ZE_INIT_FLAG_GPU_ONLY));
    CHECK(zeDriverGet(&(uint32_t){1}, &driver));
    CHECK(zeDeviceGet(driver, &(uint32_t){1}, &device));
    CHECK(zeContextCreate(driver, DESCRIBE(context, CONTEXT), &context));
    CHECK(zeModuleCreate(context, device, DESCRIBE(module, MODULE, .inputSize = 4, .pInputModule = (uint8_t *)&spirv), &module, NULL));
    CHECK(zeKernelCreate(module, DESCRIBE(kernel, KERNEL, .pKernelName = "launch"), &kernel));
    CHECK(zeKernelSetGroupSize(kernel, 32, 1, 1));
    CHECK(zeCommandListCreateImmediate(context, device, DESCRIBE(command_queue, COMMAND_QUEUE, .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS), &list));
}

void launch_once(void) {
    if (!list)
        open_gpu();
    CHECK(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){1, 1, 1}, NULL, 0, NULL));
}
