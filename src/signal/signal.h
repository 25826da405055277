// Fourier transforms and convolution, whole and block by block.
#ifndef GA_SIGNAL_SIGNAL_H
#define GA_SIGNAL_SIGNAL_H

#include "core/backend.h"
#include "core/router.h"

// What the operations here have in common. Host data is answered on the host, so that its time on
// a GPU includes both transfers.
typedef struct {
  const char *name;
  void *host_result; // f64 or c128; null for an array
  ga_offload offload;
  ga_reserve *reserve; // a node's, or null
  ga_route route;      // set by the operation
} ga_signal_call;

// ---- call.c ----

ga_status ga_signal_run(ga_signal_call *call, ga_work work, ga_operand *operands, int count,
                        ga_array *result);

// Where a task writes its result, and what it does once it has.
ga_status ga_signal_open_result(ga_job *job, ga_signal_call *call, ga_dtype dtype, int64_t length,
                                ga_view *view);
ga_status ga_signal_close_result(ga_job *job, const ga_signal_call *call, ga_view view);

// ---- fourier.c ----

// Transforms along the leading axes, whose `extents` are given. Any others make a batch.
typedef struct {
  ga_signal_call call;
  ga_operand source;
  const double *extents;
  int rank;
  bool inverse;
} ga_fourier;

ga_status ga_fft(ga_fourier *request, ga_array *result);

// Splits the columns as `plan` says, into new pieces, and transforms each into a new buffer.
ga_status ga_segment_spectra(ga_job *job, ga_convolution *plan, ga_buffer **spectra);

// ---- convolve.c ----

// Each operand has `channels` columns, or one. Neither is empty unless `count` is 0.
typedef struct {
  ga_signal_call call;
  ga_operand operands[2];
  int64_t rows[2];
  int64_t channels;
  int64_t first; // of the full convolution, from 0
  int64_t count;
} ga_whole_convolution;

ga_status ga_convolve(ga_whole_convolution *request, ga_array *result);

// ---- stream.c ----

// What a node keeps only to be quick. It can be made again from the stream.
typedef struct {
  ga_reserve reserve;
  ga_buffer *responses[2]; // their spectra, on the CPU and on a GPU
  ga_buffer *history;      // a GPU's copy
  int64_t copied;          // the blocks that that copy has seen
} ga_node_cache;

// Releases the buffers of a ga_node_cache.
void ga_node_cache_clear(void *record);

// The whole state of a stream is on the host. So any block can run on either backend, and a device
// can fail at any point.
typedef struct {
  ga_signal_call call;
  ga_operand block;
  ga_node_cache *cache;
  ga_columns responses; // f64
  int64_t block_size;
  int64_t channels; // of the input
  ga_c128 *history; // spectra: bins x channels x a ring of a slot for each partition
  double *recent;   // samples: block_size x channels x a ring of two blocks
  double *blocks;   // how many are done
} ga_stream;

ga_status ga_stream_process(ga_stream *stream, ga_array *result);

#endif
