/* A stand-in for GPUs that we lack: a user's layer that passes the real device off as $STAND_IN,
 * which is nvidia, amd, intel, no_profiling for a driver that refuses profiling, or late_callbacks
 * for one that calls events' callbacks only at exit. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdlib.h>
#include <string.h>

static const cl_icd_dispatch *next;
static cl_icd_dispatch layer;

static int is(const char *name) { return strcmp(getenv("STAND_IN"), name) == 0; }

static cl_int answer(const void *data, size_t bytes, size_t room, void *value, size_t *size) {
  if (value && room < bytes) return CL_INVALID_VALUE;
  if (value) memcpy(value, data, bytes);
  if (size) *size = bytes;
  return CL_SUCCESS;
}

#define NUMBER(type, number) answer(&(type){number}, sizeof(type), room, value, size)
#define TEXT(text) answer(text, strlen(text) + 1, room, value, size)

static cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *size) {
  switch (name) {
  case CL_DEVICE_TYPE: return NUMBER(cl_device_type, CL_DEVICE_TYPE_GPU);
  case CL_DEVICE_VENDOR_ID: return NUMBER(cl_uint, is("nvidia") ? 0x10DE : is("amd") ? 0x1002 : 0x8086);
  case CL_DEVICE_NAME: return TEXT(is("amd") ? "gfx90a:sramecc+:xnack-" : "Stand-in");
  case CL_DEVICE_EXTENSIONS:
    return TEXT("cl_nv_device_attribute_query cl_amd_device_attribute_query cl_intel_device_attribute_query");
  case CL_DEVICE_MAX_COMPUTE_UNITS: return NUMBER(cl_uint, 448);
  case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV: return NUMBER(cl_uint, 9);
  case CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV: return NUMBER(cl_uint, 0);
  case CL_DEVICE_WARP_SIZE_NV: return NUMBER(cl_uint, 32);
  case CL_DEVICE_BOARD_NAME_AMD: return TEXT("Stand-in");
  case CL_DEVICE_WAVEFRONT_WIDTH_AMD: return NUMBER(cl_uint, 64);
  case CL_DEVICE_NUM_SLICES_INTEL: return NUMBER(cl_uint, 4);
  case CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL: return NUMBER(cl_uint, 14);
  default: return next->clGetDeviceInfo(device, name, room, value, size);
  }
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     const cl_queue_properties *list, cl_int *status) {
  if (!is("no_profiling") || !list || !list[0] || !(list[1] & CL_QUEUE_PROFILING_ENABLE))
    return next->clCreateCommandQueueWithProperties(context, device, list, status);
  if (status) *status = CL_INVALID_QUEUE_PROPERTIES;
  return NULL;
}

typedef void Callback(cl_event, cl_int, void *);
static struct Held { cl_event event; Callback *callback; void *data; } held[64];
static int held_count;

static void deliver_callbacks(void) {
  for (struct Held *one = held; one < held + held_count; one++) {
    cl_int state;
    next->clGetEventInfo(one->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    if (state <= CL_COMPLETE) one->callback(one->event, state, one->data);
  }
}

static cl_int hold_callback(cl_event event, cl_int state, Callback *callback, void *data) {
  if (held_count == sizeof held / sizeof *held) return CL_OUT_OF_RESOURCES;
  if (held_count == 0) atexit(deliver_callbacks);
  held[held_count++] = (struct Held){event, callback, data};
  return next->clRetainEvent(event);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size) {
  return name == CL_LAYER_API_VERSION ? NUMBER(cl_uint, CL_LAYER_API_VERSION_100) : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint slots, const cl_icd_dispatch *target, cl_uint *layer_slots,
                   const cl_icd_dispatch **table) {
  next = target;
  layer.clGetDeviceInfo = device_info;
  layer.clCreateCommandQueueWithProperties = create_queue;
  if (is("late_callbacks")) layer.clSetEventCallback = hold_callback;
  *layer_slots = sizeof layer / sizeof(void *);
  *table = &layer;
  return CL_SUCCESS;
}
