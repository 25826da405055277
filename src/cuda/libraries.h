// The driver and CUDA's libraries, opened on first use, so that one build runs without them too.
#ifndef GA_CUDA_LIBRARIES_H
#define GA_CUDA_LIBRARIES_H

#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#include "base/status.h"
#include "config.h"

#if GA_HAVE_CUFFT
#include <cufft.h>
#endif
#if GA_HAVE_CUSOLVER
#include <cusolverDn.h>
#endif
#if GA_HAVE_CUSPARSE
#include <cusparse.h>
#endif

// The headers rename some of these to versioned symbols, and the same macros rename our fields.
// clang-format off
#define GA_DRIVER_FUNCTIONS(X)                                                                     \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName)                                                \
  X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute)                    \
  X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuCtxSetCurrent) X(cuCtxSynchronize)           \
  X(cuDeviceCanAccessPeer) X(cuCtxEnablePeerAccess)                                                \
  X(cuStreamCreate) X(cuStreamQuery) X(cuStreamSynchronize)                                        \
  X(cuEventCreate) X(cuEventRecord) X(cuEventQuery)                                                \
  X(cuMemAlloc) X(cuMemFree) X(cuMemGetInfo) X(cuMemHostAlloc)                                     \
  X(cuMemPoolCreate) X(cuMemPoolSetAttribute) X(cuMemPoolTrimTo)                                   \
  X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync)                                                     \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyPeerAsync) X(cuMemsetD32Async)               \
  X(cuModuleLoadData) X(cuModuleGetFunction) X(cuLaunchKernel)                                     \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor)

#define GA_NVRTC_FUNCTIONS(X)                                                                      \
  X(nvrtcVersion) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) X(nvrtcGetErrorString)    \
  X(nvrtcCreateProgram) X(nvrtcCompileProgram) X(nvrtcDestroyProgram)                              \
  X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)

#define GA_CUBLAS_FUNCTIONS(X)                                                                     \
  X(cublasCreate) X(cublasSetStream) X(cublasSgemm) X(cublasDgemm) X(cublasSgemv) X(cublasDgemv)   \
  X(cublasStrsm) X(cublasDtrsm) X(cublasSgemmStridedBatched) X(cublasDgemmStridedBatched)          \
  X(cublasSgetrfBatched) X(cublasDgetrfBatched) X(cublasSgetrsBatched) X(cublasDgetrsBatched)

#define GA_WITH_WORKSPACE(X, routine) X(cusolverDnX##routine) X(cusolverDnX##routine##_bufferSize)

#define GA_CUSOLVER_FUNCTIONS(X)                                                                   \
  X(cusolverDnCreate) X(cusolverDnSetStream) X(cusolverDnCreateParams) X(cusolverDnXgetrs)         \
  GA_WITH_WORKSPACE(X, potrf) GA_WITH_WORKSPACE(X, getrf) GA_WITH_WORKSPACE(X, geqrf)              \
  GA_WITH_WORKSPACE(X, gesvd) GA_WITH_WORKSPACE(X, syevd)                                          \
  X(cusolverDnSpotrfBatched) X(cusolverDnDpotrfBatched)

#define GA_CUSPARSE_FUNCTIONS(X)                                                                   \
  X(cusparseCreate) X(cusparseSetStream) X(cusparseCreateCsr) X(cusparseDestroySpMat)              \
  X(cusparseCreateDnVec) X(cusparseDestroyDnVec) X(cusparseCreateDnMat) X(cusparseDestroyDnMat)    \
  X(cusparseSpMV_bufferSize) X(cusparseSpMV) X(cusparseSpMM_bufferSize) X(cusparseSpMM)

#define GA_CUFFT_FUNCTIONS(X)                                                                      \
  X(cufftCreate) X(cufftDestroy) X(cufftSetAutoAllocation) X(cufftMakePlanMany64)                  \
  X(cufftSetStream) X(cufftSetWorkArea) X(cufftExecC2C) X(cufftExecZ2Z)                            \
  X(cufftExecR2C) X(cufftExecD2Z) X(cufftExecC2R) X(cufftExecZ2D)
// clang-format on

#define GA_FUNCTION_FIELD(name) __typeof__(name) *(name);

typedef struct {
  GA_DRIVER_FUNCTIONS(GA_FUNCTION_FIELD)
  GA_NVRTC_FUNCTIONS(GA_FUNCTION_FIELD)
  GA_CUBLAS_FUNCTIONS(GA_FUNCTION_FIELD)
#if GA_HAVE_CUSOLVER
  GA_CUSOLVER_FUNCTIONS(GA_FUNCTION_FIELD)
#endif
#if GA_HAVE_CUSPARSE
  GA_CUSPARSE_FUNCTIONS(GA_FUNCTION_FIELD)
#endif
#if GA_HAVE_CUFFT
  GA_CUFFT_FUNCTIONS(GA_FUNCTION_FIELD)
#endif
} ga_cuda_functions;

extern ga_cuda_functions ga_cuda;

// Each fails with GA_UNSUPPORTED and a remedy. After a success, more calls cost nothing.
ga_status ga_cuda_open_driver(void);
ga_status ga_cuda_open_nvrtc(void);
ga_status ga_cuda_open_cublas(void);
ga_status ga_cuda_open_cusolver(void);
ga_status ga_cuda_open_cusparse(void);
ga_status ga_cuda_open_cufft(void);

#endif
