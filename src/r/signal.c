// Entry points for signals and the built-in nodes. R has checked the shapes of
// their arguments, and gives the flat results theirs.
#include "signal/signal.h"

#include <string.h>

#include "base/hash.h"
#include "cpu/cpu.h"
#include "r/glue.h"

// From this size malloc() maps new memory every time, and each page of it faults once.
#define FRESHLY_MAPPED ((size_t)32 << 20)

// Host data is answered with an R vector. Gives that or a blank, for the caller to protect.
static SEXP new_result(ga_signal_call *call, bool on_host, SEXPTYPE type, int64_t length) {
  if (!on_host) {
    return ga_r_blank();
  }
  SEXP result = Rf_allocVector(type, length);
  call->host_result = ga_r_data(result);
  const size_t bytes = ga_bytes(type == CPLXSXP ? GA_C128 : GA_F64, length);
  if (bytes >= FRESHLY_MAPPED) {
    ga_cpu_prefer_huge_pages(call->host_result, bytes);
  }
  return result;
}

static ga_array *array_of(SEXP result) {
  return TYPEOF(result) == EXTPTRSXP ? ga_r_blank_array(result) : NULL;
}

// `result` is the last object protected, and is unprotected.
static SEXP finish(const ga_signal_call *call, SEXP result) {
  if (array_of(result)) {
    return ga_r_finish(result, 0);
  }
  ga_r_set_route(result, call->route);
  UNPROTECT(1);
  return result;
}

// Calls are taken to be alike if they agree in name and size, and in this number within a factor
// of two.
static ga_offload automatic_offload(const char *name, double number, double work) {
  const int magnitude = (int)log2(number + 1);
  return (ga_offload){NULL, ga_hash((uintptr_t)name, &magnitude, sizeof magnitude) | 1, work};
}

static SEXP transform(ga_fourier *request) {
  SEXP result =
      PROTECT(new_result(&request->call, !request->source.array, CPLXSXP, request->source.length));
  ga_r_check(ga_fft(request, array_of(result)));
  return finish(&request->call, result);
}

// `extents` are doubles: those of the leading axes, along which to transform.
SEXP ga_call_fft(SEXP x, SEXP extents, SEXP inverse, SEXP name) {
  ga_r_read_options();
  ga_fourier request = {.call.name = ga_r_lasting_text(name),
                        .source = ga_r_any_operand(x),
                        .extents = REAL_RO(extents),
                        .rank = LENGTH(extents),
                        .inverse = ga_r_flag(inverse, "inverse")};
  request.call.offload =
      automatic_offload(request.call.name, request.extents[0], (double)request.source.length);
  return transform(&request);
}

// `sizes` are doubles: the rows of each operand, the channels, the first output and the count.
SEXP ga_call_convolve(SEXP x, SEXP kernel, SEXP sizes) {
  ga_r_read_options();
  const double *size = REAL_RO(sizes);
  ga_r_check(ga_check_length(size[2] * size[4]));
  ga_whole_convolution request = {.call.name = "gpu_convolve",
                                  .operands = {ga_r_operand(x), ga_r_operand(kernel)},
                                  .rows = {(int64_t)size[0], (int64_t)size[1]},
                                  .channels = (int64_t)size[2],
                                  .first = (int64_t)size[3],
                                  .count = (int64_t)size[4]};
  const double taps = fmin(size[0], size[1]);
  const double work = (size[0] + size[1]) * size[2] * fmin(taps / GA_DIRECT_TAPS, 1);
  request.call.offload = automatic_offload(request.call.name, taps, work);
  const bool on_host = !request.operands[0].array && !request.operands[1].array;
  SEXP result =
      PROTECT(new_result(&request.call, on_host, REALSXP, request.channels * request.count));
  ga_r_check(ga_convolve(&request, array_of(result)));
  return finish(&request.call, result);
}

// ---- Work in double precision ----

// The work is given its operands here, and an automatic offload unless it is a node's.
static SEXP run_wide(ga_wide_work work, SEXP x, SEXP second, double length) {
  ga_r_read_options();
  ga_r_check(ga_check_length(length));
  work.length = (int64_t)length;
  work.operands[0] = work.reads_complex ? ga_r_any_operand(x) : ga_r_operand(x);
  work.operands[1] = ga_r_operand(second);
  if (!work.call.reserve) {
    work.call.offload = automatic_offload(work.call.name, (double)work.operands[1].length,
                                          fmax(length, (double)work.operands[0].length));
  }
  const bool on_host = !work.operands[0].array && !work.operands[1].array;
  SEXP result =
      PROTECT(new_result(&work.call, on_host, work.gives_complex ? CPLXSXP : REALSXP, work.length));
  ga_r_check(ga_run_wide(&work, array_of(result)));
  return finish(&work.call, result);
}

static int64_t size_in(SEXP sizes, const char *name) {
  return (int64_t)Rf_asReal(ga_r_field(sizes, name));
}

// `sections` is a double matrix with the coefficients of a section in each column.
static ga_cascade cascade_of(SEXP sections) {
  return (ga_cascade){Rf_ncols(sections), Rf_nrows(sections) / 2 - 1, REAL_RO(sections)};
}

// `start` is NULL or the first states. With a `pad` the filter has zero phase.
SEXP ga_call_recurse(SEXP x, SEXP sections, SEXP start, SEXP sizes) {
  const int64_t pad = size_in(sizes, "pad");
  ga_filter_request request = {.pass = {.cascade = cascade_of(sections),
                                        .length = size_in(sizes, "length"),
                                        .channels = size_in(sizes, "channels"),
                                        .pad = pad,
                                        .start = Rf_isNull(start) ? NULL : REAL_RO(start),
                                        .steady = pad > 0},
                               .zero_phase = pad > 0};
  const ga_wide_work work = {.call.name = "gpu_filter",
                             .family = "filter",
                             .compute = ga_compute_filter,
                             .plan = &request};
  return run_wide(work, x, sections, (double)XLENGTH(x));
}

SEXP ga_call_even_filter(SEXP x, SEXP taps, SEXP sizes) {
  const ga_recursion shape = {.length = size_in(sizes, "length"),
                              .channels = size_in(sizes, "channels")};
  const ga_wide_work work = {.call.name = "gpu_filter",
                             .family = "convolve",
                             .compute = ga_compute_even_filter,
                             .plan = &shape};
  return run_wide(work, x, taps, (double)XLENGTH(x));
}

// `kind` is "stft", "istft" or "welch".
SEXP ga_call_frames(SEXP x, SEXP window, SEXP kind, SEXP sizes) {
  const char *family = ga_r_lasting_text(kind);
  const bool inverse = strcmp(family, "istft") == 0;
  const bool power = strcmp(family, "welch") == 0;
  const int64_t channels = size_in(sizes, "channels");
  ga_framing plan = {.step = inverse ? GA_JOIN_FRAMES
                             : power ? GA_ADD_POWER
                                     : GA_CUT_FRAMES,
                     .length = size_in(sizes, "length"),
                     .size = XLENGTH(window),
                     .hop = size_in(sizes, "hop"),
                     .lead = size_in(sizes, "lead"),
                     .frames = size_in(sizes, "frames"),
                     .centred = size_in(sizes, "centred"),
                     .scale = Rf_asReal(ga_r_field(sizes, "scale"))};
  plan.count = plan.frames * channels;
  const ga_wide_work work = {.call.name = inverse ? "gpu_istft"
                                          : power ? "gpu_welch"
                                                  : "gpu_stft",
                             .family = family,
                             .reads_complex = inverse,
                             .gives_complex = plan.step == GA_CUT_FRAMES,
                             .compute = ga_compute_frames,
                             .plan = &plan};
  const double bins = (double)ga_frame_bins(&plan) * (power ? 1 : (double)plan.frames);
  return run_wide(work, x, window, (inverse ? (double)plan.length : bins) * (double)channels);
}

SEXP ga_call_resample(SEXP x, SEXP bank, SEXP sizes) {
  const ga_resampling plan = {.length = size_in(sizes, "length"),
                              .channels = size_in(sizes, "channels"),
                              .up = Rf_ncols(bank),
                              .down = size_in(sizes, "down"),
                              .delay = size_in(sizes, "delay"),
                              .taps = Rf_nrows(bank),
                              .count = size_in(sizes, "count")};
  const ga_wide_work work = {.call.name = "gpu_resample",
                             .family = "resample",
                             .compute = ga_compute_resampling,
                             .plan = &plan};
  return run_wide(work, x, bank, (double)plan.count * (double)plan.channels);
}

// `sizes` are doubles: rows and columns of the image, the kernel, the window's corner and the
// window; and then the planes.
SEXP ga_call_convolve_planes(SEXP x, SEXP kernel, SEXP sizes, SEXP direct) {
  const double *size = REAL_RO(sizes);
  const ga_plane_window plan = {.image = {NULL, (int64_t)size[0], (int64_t)size[1]},
                                .kernel = {NULL, (int64_t)size[2], (int64_t)size[3]},
                                .first_row = (int64_t)size[4],
                                .first_column = (int64_t)size[5],
                                .rows = (int64_t)size[6],
                                .columns = (int64_t)size[7],
                                .pitch = (int64_t)size[6],
                                .count = (int64_t)size[8]};
  const ga_wide_work work = {.call.name = "gpu_convolve2",
                             .family = "convolve",
                             .compute = ga_r_flag(direct, "direct") ? ga_compute_plane_sums
                                                                    : ga_compute_plane_spectra,
                             .plan = &plan};
  return run_wide(work, x, kernel, size[6] * size[7] * size[8]);
}

GA_SIMD static uint32_t find_non_finite(const void *data, int64_t begin, int64_t end) {
  const double *x = data;
  int64_t count = 0;
#pragma omp simd reduction(+ : count)
  for (int64_t i = begin; i < end; i++) {
    count += !ga_is_finite(x[i]);
  }
  return count > 0;
}

// For host doubles. R's own ways take a tenth as long as the convolution that asks.
SEXP ga_call_all_finite(SEXP x) {
  ga_r_read_options();
  uint32_t found = 0;
  ga_r_check(ga_cpu_parallel(XLENGTH(x), 1, find_non_finite, REAL_RO(x), &found));
  return Rf_ScalarLogical(!found);
}

// ---- Nodes ----

static void require(bool holds) {
  if (!holds) {
    ga_r_stop(GA_BAD_FORMAT, "this node is damaged: its parts do not fit together");
  }
}

static ga_node_cache *cache_of(SEXP state) {
  SEXP handle = ga_r_field(state, "handle");
  require(ga_r_is_handle(handle, "dsp_node"));
  return ga_r_handle_record(handle, sizeof(ga_node_cache), ga_node_cache_clear);
}

static ga_signal_call node_call(SEXP node, SEXP manager, ga_node_cache *cache, double work) {
  return (ga_signal_call){.name = "dsp_process",
                          .offload = ga_r_offload(manager, node, work),
                          .reserve = &cache->reserve};
}

SEXP ga_call_fft_block(SEXP node, SEXP state, SEXP block, SEXP manager) {
  const double size = Rf_nrows(block);
  ga_fourier request = {.call = node_call(node, manager, cache_of(state), (double)XLENGTH(block)),
                        .source = ga_r_any_operand(block),
                        .extents = &size,
                        .rank = 1};
  ga_r_read_options();
  return transform(&request);
}

static void *state_vector(SEXP state, const char *name, SEXPTYPE type, double length) {
  SEXP vector = ga_r_field(state, name);
  require((SEXPTYPE)TYPEOF(vector) == type && (double)XLENGTH(vector) == length);
  return ga_r_data(vector);
}

// Changes the vectors of `state` in place. R lets nothing else see them.
SEXP ga_call_convolve_block(SEXP node, SEXP state, SEXP block, SEXP is_part, SEXP manager) {
  SEXP responses = ga_r_field(state, "responses");
  require(TYPEOF(responses) == REALSXP && XLENGTH(responses) > 0 && XLENGTH(block) > 0);
  ga_stream stream = {.cache = cache_of(state),
                      .responses = {REAL_RO(responses), Rf_nrows(responses), Rf_ncols(responses)},
                      .block_size = Rf_nrows(block),
                      .channels = Rf_ncols(block),
                      .is_part = ga_r_flag(is_part, "is_part")};
  const int64_t outputs = ga_larger(stream.channels, stream.responses.count);
  const double slots = (double)ga_divide_up(stream.responses.length, stream.block_size);
  stream.history = state_vector(state, "history", CPLXSXP,
                                (double)((stream.block_size + 1) * stream.channels) * slots);
  stream.recent = state_vector(state, "recent", REALSXP, 2 * (double)XLENGTH(block));
  stream.blocks = state_vector(state, "blocks", REALSXP, 1);
  require(*stream.blocks >= 0 && *stream.blocks < 0x1p53);
  const double work = (double)stream.responses.length * (double)(stream.block_size * outputs);
  stream.call = node_call(node, manager, stream.cache, work);
  stream.block = ga_r_operand(block);
  ga_r_read_options();
  SEXP result =
      PROTECT(new_result(&stream.call, !stream.block.array, REALSXP, stream.block_size * outputs));
  ga_r_check(ga_stream_process(&stream, array_of(result)));
  return finish(&stream.call, result);
}

// The states change in place, and only once the block has succeeded.
SEXP ga_call_filter_block(SEXP node, SEXP state, SEXP block, SEXP manager) {
  SEXP sections = ga_r_field(state, "sections");
  require(TYPEOF(sections) == REALSXP && Rf_isMatrix(sections) && Rf_nrows(sections) >= 4 &&
          Rf_nrows(sections) % 2 == 0 && Rf_ncols(sections) > 0 && XLENGTH(block) > 0);
  ga_filter_request request = {.pass = {.cascade = cascade_of(sections),
                                        .length = Rf_nrows(block),
                                        .channels = Rf_ncols(block)},
                               .finite_only = true};
  const int64_t count = ga_state_count(request.pass.cascade) * request.pass.channels;
  double *states = state_vector(state, "delays", REALSXP, (double)count);
  request.pass.start = states;
  request.pass.end = (double *)R_alloc((size_t)count, sizeof(double));
  const double cost = (double)count * (double)request.pass.length;
  const ga_wide_work work = {.call = node_call(node, manager, cache_of(state), cost),
                             .family = "filter",
                             .compute = ga_compute_filter,
                             .plan = &request};
  SEXP result = run_wide(work, block, sections, (double)XLENGTH(block));
  memcpy(states, request.pass.end, ga_bytes(GA_F64, count));
  return result;
}
