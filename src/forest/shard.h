// One GPU's part in a prediction: its buffers, and moving chunks of rows to it and back.
#ifndef GA_FOREST_SHARD_H
#define GA_FOREST_SHARD_H

#include "forest/predict.h"

typedef struct {
  const ga_prediction *prediction;
  ga_job *home;             // on the GPU that has the features or the result, if one has
  const ga_column *columns; // null if the features are on that GPU
  void *result;
  ga_view margins;
  bool has_host_margins; // otherwise any are on that GPU
} ga_shared_work;

typedef struct {
  const ga_shared_work *work;
  ga_job job;
  ga_pass pass;

  // Null where the GPU reads or writes in place.
  void *features;
  void *results;
  double *margins;
  void *host_room;
} ga_shard;

// Prepares for chunks of up to `most_rows`, or as many as fit. Close it whatever the status.
ga_status ga_shard_open(ga_shard *shard, const ga_shared_work *work, ga_device *device,
                        int64_t most_rows);

// Queues the work on a chunk.
ga_status ga_shard_launch(ga_shard *shard, int64_t first_row, int64_t rows);

// Puts that chunk's results in their place. Results that are there already are waited for only if
// `more` chunks are to come.
ga_status ga_shard_collect(ga_shard *shard, bool more);

ga_status ga_shard_read_flags(ga_shard *shard);
void ga_shard_close(ga_shard *shard);

#endif
