// Stream-ordered allocation. Each block is an allocation of its own, so that its bounds are
// checked. A pool only keeps account of when a real one would get memory from the system, and give
// it back.
#include <algorithm>
#include <list>

#include "driver.h"

using namespace cudasim;

struct CUmemPoolHandle_st {
  CUcontext context;
  size_t threshold = 0;
  size_t used = 0;
  size_t reserved = 0;
};

struct Block {
  CUmemoryPool pool;
  size_t bytes;
};

static constexpr size_t granule = 2 << 20;

static std::list<CUmemPoolHandle_st> pools;
static std::map<CUdeviceptr, Block> blocks;

static size_t whole_granules(size_t bytes) {
  return (bytes + granule - 1) / granule * granule;
}

static void shrink(CUmemPoolHandle_st &pool, size_t keep) {
  pool.reserved = std::max(whole_granules(pool.used), std::min(pool.reserved, keep));
}

void cudasim::shrink_pools(CUcontext context) {
  for (CUmemPoolHandle_st &pool : pools) {
    if (pool.context == context) {
      shrink(pool, pool.threshold);
    }
  }
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
  ENTER_CONTEXT();
  REQUIRE(properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED, INVALID_VALUE);
  REQUIRE(properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE, NOT_SUPPORTED);
  REQUIRE(properties->location.id == current->device, NOT_SUPPORTED);
  *pool = track(&pools.emplace_back(CUmemPoolHandle_st{current}));
  return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
  ENTER_DRIVER();
  REQUIRE(owner(pool), INVALID_VALUE);
  REQUIRE(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, NOT_SUPPORTED);
  pool->threshold = *static_cast<cuuint64_t *>(value);
  return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t keep) {
  ENTER_DRIVER();
  REQUIRE(owner(pool), INVALID_VALUE);
  shrink(*pool, keep);
  return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *pointer, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
  ENTER_STREAM(stream);
  REQUIRE(owner(pool) == current, INVALID_VALUE);
  TRY(allocate(pointer, bytes));
  blocks[*pointer] = {pool, bytes};
  pool->used += bytes;
  if (pool->used > pool->reserved) {
    pool->reserved = whole_granules(pool->used);
    counts.mappings++;
  }
  return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream) {
  ENTER_STREAM(stream);
  if (auto block = blocks.extract(pointer)) {
    block.mapped().pool->used -= block.mapped().bytes;
  }
  submit(stream);
  return deallocate(pointer);
}
