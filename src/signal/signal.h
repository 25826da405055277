// Fourier transforms, convolution, filters, spectra and resampling, whole and block by block.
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

// Work that is done in double precision, whatever the signal's dtype. Single precision is kept for
// the result. `compute` is not called for an empty one.
typedef struct ga_wide_work ga_wide_work;
typedef ga_status ga_wide_compute(ga_job *job, const ga_wide_work *work, const ga_view *operands,
                                  void *out);
struct ga_wide_work {
  ga_signal_call call;
  const char *family;
  ga_operand operands[2]; // the signal, and its filter or window
  bool reads_complex;
  bool gives_complex;
  int64_t length; // of the result
  ga_wide_compute *compute;
  const void *plan;
};

ga_status ga_run_wide(ga_wide_work *work, ga_array *result);

// Host doubles, on the job's device.
ga_status ga_stage_doubles(ga_job *job, const double *host, int64_t count, const double **staged);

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

// Does a plan whose operands, outputs and `out` are set. It chooses the steps.
ga_status ga_convolve_columns(ga_job *job, ga_convolution *plan);

// ---- The `compute` of each kind of ga_wide_work, and its plan ----

// filter.c. The second operand has the coefficients, and `pass` has host memory in their place.
typedef struct {
  ga_recursion pass; // `start` and `end` are on the host
  bool zero_phase;
  bool finite_only; // for a stream, whose states would be spoilt for good
} ga_filter_request;

ga_wide_compute ga_compute_filter;

// Both ways through a FIR filter. The second operand is its convolution with its reverse, and the
// plan is a ga_recursion that gives the signal's shape.
ga_wide_compute ga_compute_even_filter;

// spectra.c. The plan is a ga_framing whose batch is every frame, and whose step is the last one:
// GA_CUT_FRAMES for the spectra themselves.
ga_wide_compute ga_compute_frames;

// windows.c. The plans are a ga_resampling, and a ga_plane_window.
ga_wide_compute ga_compute_resampling;
ga_wide_compute ga_compute_plane_sums;

// The same by transforms, for finite numbers.
ga_wide_compute ga_compute_plane_spectra;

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
  bool is_part;     // the block ends in zeros for samples still to come, and will be run again
} ga_stream;

// Refuses NA, NaN and infinities in a block that is on the host.
ga_status ga_check_block(const double *samples, int64_t size, int64_t channels);

ga_status ga_stream_process(ga_stream *stream, ga_array *result);

#endif
