// A stand-in for `libamdhip64.so.6` that drives an NVIDIA GPU, for testing `backend-hip` where
// there is no AMD one. Each call is AMD's own translation to CUDA, from the HIP-on-NVIDIA headers,
// exported under its name. Where those headers give a constant another value than ROCm's binary
// interface does, the call checks that it was given ROCm's, and converts it.

// CUDA 12 dropped texture references, which the headers still mention.
#define cudaBindTexture2D(...) cudaSuccess
#define cudaBindTexture(...) cudaSuccess
#define cudaGetTextureAlignmentOffset(...) cudaSuccess

#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include <cstdio>
#include <string>
#include <vector>

#define EXPORT(Result, name, parameters) \
  extern "C" Result exported_##name parameters __asm__(#name); \
  Result exported_##name parameters
#define FORWARD(name, parameters, arguments) \
  EXPORT(auto, name, parameters->decltype(name arguments)) { return name arguments; }

FORWARD(hipInit, (unsigned flags), (flags))
FORWARD(hipGetErrorString, (hipError_t error), (error))
FORWARD(hipGetDeviceCount, (int* count), (count))
FORWARD(hipSetDevice, (int device), (device))
FORWARD(hipDeviceGet, (hipDevice_t * device, int ordinal), (device, ordinal))
FORWARD(hipDeviceGetName, (char* name, int len, hipDevice_t device), (name, len, device))
FORWARD(hipDeviceGetPCIBusId, (char* to, int len, hipDevice_t device), (to, len, device))
FORWARD(hipDeviceTotalMem, (size_t * bytes, hipDevice_t device), (bytes, device))
FORWARD(hipDeviceGetAttribute, (int* to, hipDeviceAttribute_t which, int device),
        (to, which, device))
FORWARD(hipStreamCreateWithFlags, (hipStream_t * stream, unsigned flags), (stream, flags))
FORWARD(hipStreamDestroy, (hipStream_t stream), (stream))
FORWARD(hipStreamQuery, (hipStream_t stream), (stream))
FORWARD(hipStreamSynchronize, (hipStream_t stream), (stream))
FORWARD(hipStreamWaitEvent, (hipStream_t stream, hipEvent_t event, unsigned flags),
        (stream, event, flags))
FORWARD(hipEventCreateWithFlags, (hipEvent_t * event, unsigned flags), (event, flags))
FORWARD(hipEventDestroy, (hipEvent_t event), (event))
FORWARD(hipEventRecord, (hipEvent_t event, hipStream_t stream), (event, stream))
FORWARD(hipEventQuery, (hipEvent_t event), (event))
FORWARD(hipEventSynchronize, (hipEvent_t event), (event))
FORWARD(hipEventElapsedTime, (float* time, hipEvent_t from, hipEvent_t to), (time, from, to))
FORWARD(hipMemGetInfo, (size_t * free, size_t* total), (free, total))
FORWARD(hipMalloc, (void** block, size_t bytes), (block, bytes))
FORWARD(hipFree, (void* block), (block))
FORWARD(hipHostFree, (void* block), (block))
FORWARD(hipHostRegister, (void* first, size_t bytes, unsigned flags), (first, bytes, flags))
FORWARD(hipHostUnregister, (void* first), (first))
FORWARD(hipIpcGetMemHandle, (hipIpcMemHandle_t * handle, void* block), (handle, block))
FORWARD(hipIpcOpenMemHandle, (void** block, hipIpcMemHandle_t handle, unsigned flags),
        (block, handle, flags))
FORWARD(hipIpcCloseMemHandle, (void* block), (block))
FORWARD(hipMemcpyHtoDAsync, (hipDeviceptr_t to, void* from, size_t bytes, hipStream_t stream),
        (to, from, bytes, stream))
FORWARD(hipMemcpyDtoHAsync, (void* to, hipDeviceptr_t from, size_t bytes, hipStream_t stream),
        (to, from, bytes, stream))
FORWARD(hipMemcpyDtoDAsync,
        (hipDeviceptr_t to, hipDeviceptr_t from, size_t bytes, hipStream_t stream),
        (to, from, bytes, stream))
FORWARD(hipMemsetD8Async, (hipDeviceptr_t to, unsigned char byte, size_t bytes, hipStream_t stream),
        (to, byte, bytes, stream))
FORWARD(hipModuleLoadData, (hipModule_t * module, const void* image), (module, image))
FORWARD(hipModuleUnload, (hipModule_t module), (module))
FORWARD(hipModuleGetFunction, (hipFunction_t * to, hipModule_t module, const char* name),
        (to, module, name))
FORWARD(hiprtcGetErrorString, (hiprtcResult result), (result))
FORWARD(hiprtcDestroyProgram, (hiprtcProgram * program), (program))
FORWARD(hiprtcGetProgramLogSize, (hiprtcProgram program, size_t* bytes), (program, bytes))
FORWARD(hiprtcGetProgramLog, (hiprtcProgram program, char* log), (program, log))
FORWARD(hiprtcGetCodeSize, (hiprtcProgram program, size_t* bytes), (program, bytes))
FORWARD(hiprtcGetCode, (hiprtcProgram program, char* code), (program, code))

// The headers have these only under nvcc. Each is CUDA's call of the same name.
#define RENAME(name, parameters, arguments) \
  EXPORT(hipError_t, hip##name, parameters) { return hipCUDAErrorTohipError(cuda##name arguments); }
RENAME(StreamBeginCapture, (hipStream_t stream, hipStreamCaptureMode mode), (stream, mode))
RENAME(StreamEndCapture, (hipStream_t stream, hipGraph_t* graph), (stream, graph))
RENAME(GraphDestroy, (hipGraph_t graph), (graph))
RENAME(GraphInstantiateWithFlags, (hipGraphExec_t * to, hipGraph_t graph, unsigned long long flags),
       (to, graph, flags))
RENAME(GraphExecDestroy, (hipGraphExec_t graph), (graph))
RENAME(GraphLaunch, (hipGraphExec_t graph, hipStream_t stream), (graph, stream))

EXPORT(hipError_t, hipRuntimeGetVersion, (int* version)) {
  *version = 60000000;
  return hipSuccess;
}

EXPORT(hipError_t, hipGetDevicePropertiesR0000, (hipDeviceProp_t * to, int device)) {
  static_assert(sizeof(hipDeviceProp_t) == 792, "these are not the headers of ROCm 5");
  const hipError_t status = hipGetDeviceProperties(to, device);
  std::snprintf(to->gcnArchName, sizeof(to->gcnArchName), "compute_%d%d", to->major, to->minor);
  return status;
}

EXPORT(hipError_t, hipHostMalloc, (void** block, size_t bytes, unsigned flags)) {
  constexpr unsigned COHERENT = 0x40000000;
  if ((flags & COHERENT) == 0) return hipErrorInvalidValue;
  return hipHostMalloc(block, bytes, flags - COHERENT);
}

EXPORT(hipError_t, hipModuleLaunchKernel,
       (hipFunction_t function, unsigned x, unsigned y, unsigned z, unsigned i, unsigned j,
        unsigned k, unsigned shared, hipStream_t stream, void** parameters, void** extra)) {
  if (extra == nullptr || reinterpret_cast<size_t>(extra[4]) != 3) return hipErrorInvalidValue;
  void* converted[] = {extra[0], extra[1], extra[2], extra[3], HIP_LAUNCH_PARAM_END};
  return hipModuleLaunchKernel(function, x, y, z, i, j, k, shared, stream, parameters, converted);
}

EXPORT(hiprtcResult, hiprtcCreateProgram,
       (hiprtcProgram * program, const char* source, const char* name, int count,
        const char** headers, const char** names)) {
  const std::string text = std::string(
                               "#define __shfl(word, lane) __shfl_sync(~0U, word, lane)\n"
                               "#define __builtin_amdgcn_fence(...) void()\n"
                               "#define __builtin_amdgcn_wave_barrier __syncwarp\n"
                               "#define __builtin_nontemporal_load __ldcs\n"
                               "#define __ballot(condition) __ballot_sync(~0U, condition)\n") +
                           source;
  return hiprtcCreateProgram(program, text.c_str(), name, count, headers, names);
}

EXPORT(hiprtcResult, hiprtcCompileProgram,
       (hiprtcProgram program, int count, const char** options)) {
  const std::string target = "--offload-arch=";
  std::string architecture = "--gpu-architecture=";
  std::vector<const char*> converted;
  for (int k = 0; k < count; ++k) {
    const std::string option = options[k];
    if (option.rfind(target, 0) == 0) architecture += option.substr(target.size());
    else if (option == "-ffp-contract=off") converted.push_back("--fmad=false");
    else if (option != "-O3") converted.push_back(options[k]);
  }
  converted.insert(converted.end(), {architecture.c_str(), "--device-int128"});
  return hiprtcCompileProgram(program, static_cast<int>(converted.size()), converted.data());
}
