// What the GPU peers share.

#pragma once

#include <cstdio>
#include <cstdlib>

#include "peer.h"

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA peer: %s\n", cudaGetErrorString(status));
  std::abort();
}

template <class T, class Answer> struct OnDevice : Case {
  int n;
  cudaStream_t stream = nullptr;
  T* in = nullptr;
  T* out = nullptr;
  Answer* on_device = nullptr;
  Answer* pinned = nullptr;
  void* scratch = nullptr;
  size_t scratch_bytes = 0;

  OnDevice(const void* input, size_t len) : n(static_cast<int>(len)) {
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMalloc(&in, len * sizeof(T)));
    check(cudaMalloc(&out, len * sizeof(T)));
    check(cudaMalloc(&on_device, sizeof(Answer)));
    check(cudaHostAlloc(&pinned, sizeof(Answer), cudaHostAllocMapped));
    check(cudaMemcpy(in, input, len * sizeof(T), cudaMemcpyHostToDevice));
    check(cudaMemset(out, 0, len * sizeof(T)));
    check(cudaDeviceSynchronize());
  }
  ~OnDevice() override {
    for (void* block : {static_cast<void*>(in), static_cast<void*>(out), scratch}) {
      check(cudaFree(block));
    }
    check(cudaFree(on_device));
    check(cudaFreeHost(pinned));
    check(cudaStreamDestroy(stream));
  }
  void output(void* to, size_t bytes) override {
    check(cudaMemcpy(to, out, bytes, cudaMemcpyDeviceToHost));
  }
  double run() override { return 0; }
  Answer wait() {
    check(cudaStreamSynchronize(stream));
    return *pinned;
  }
  Answer copy_back() {
    check(cudaMemcpyAsync(pinned, on_device, sizeof(Answer), cudaMemcpyDeviceToHost, stream));
    return wait();
  }
};
