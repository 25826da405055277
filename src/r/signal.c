// Entry points for transforms, convolution and the built-in nodes. R has checked the shapes of
// their arguments, and gives the flat results theirs.
#include "signal/signal.h"

#include "base/hash.h"
#include "r/glue.h"

// Host data is answered with an R vector. Gives that or a blank, for the caller to protect.
static SEXP new_result(ga_signal_call *call, bool on_host, SEXPTYPE type, int64_t length) {
  if (!on_host) {
    return ga_r_blank();
  }
  SEXP result = Rf_allocVector(type, length);
  call->host_result = ga_r_data(result);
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
SEXP ga_call_convolve_block(SEXP node, SEXP state, SEXP block, SEXP manager) {
  SEXP responses = ga_r_field(state, "responses");
  require(TYPEOF(responses) == REALSXP && XLENGTH(responses) > 0 && XLENGTH(block) > 0);
  ga_stream stream = {.cache = cache_of(state),
                      .responses = {REAL_RO(responses), Rf_nrows(responses), Rf_ncols(responses)},
                      .block_size = Rf_nrows(block),
                      .channels = Rf_ncols(block)};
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
