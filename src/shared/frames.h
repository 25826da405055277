// The steps around the transforms of a short-time analysis, on doubles. A team takes each item.
#ifndef GA_SHARED_FRAMES_H
#define GA_SHARED_FRAMES_H

#include "shared/casts.h"
#include "shared/team.h"

// The bins or samples of one item.
#define GA_FRAME_BINS 32
#define GA_FRAME_SAMPLES 256

typedef enum {
  GA_CUT_FRAMES,   // pieces, as the window times the signal
  GA_ADD_POWER,    // out, as the sum of the spectra's squares over each channel's frames
  GA_COPY_SPECTRA, // spectra, from the signal's, for a transform that may overwrite them
  GA_JOIN_FRAMES   // out, as the weighted mean of the pieces that cover each sample
} ga_framing_step;

// Frames are numbered through all channels, and `pieces` and `spectra` hold a batch of them. For
// GA_JOIN_FRAMES the batch is whole channels.
typedef struct {
  ga_framing_step step;
  int64_t length; // samples in a channel
  int64_t size;
  int64_t hop;
  int64_t lead;   // zeros before the first sample
  int64_t frames; // in a channel
  bool centred;   // each frame's mean is taken from it
  double scale;
  int64_t first; // of the batch
  int64_t count;
  const double *window;
  const double *signal; // samples, or spectra as pairs
  double *pieces;
  double *spectra; // as pairs
  double *out;
} ga_framing;

GA_RULE int64_t ga_frame_bins(const ga_framing *plan) {
  return plan->size / 2 + 1;
}

// Whether a bin is its own mirror image, which makes it real.
GA_RULE bool ga_is_unpaired(const ga_framing *plan, int64_t bin) {
  return bin == 0 || 2 * bin == plan->size;
}

GA_RULE int64_t ga_items_in_channel(const ga_framing *plan) {
  return plan->step == GA_JOIN_FRAMES ? ga_divide_up(plan->length, GA_FRAME_SAMPLES)
                                      : ga_divide_up(ga_frame_bins(plan), GA_FRAME_BINS);
}

GA_RULE int64_t ga_framing_items(const ga_framing *plan) {
  if (plan->step == GA_CUT_FRAMES || plan->step == GA_COPY_SPECTRA) {
    return plan->count;
  }
  const int64_t last = (plan->first + plan->count - 1) / plan->frames;
  return (last - plan->first / plan->frames + 1) * ga_items_in_channel(plan);
}

GA_RULE void ga_cut_frame(const ga_framing *plan, int64_t item) {
  const int64_t frame = plan->first + item;
  const int64_t start = frame % plan->frames * plan->hop - plan->lead;
  const double *x = plan->signal + frame / plan->frames * plan->length;
  const double *window = plan->window;
  double *piece = plan->pieces + item * plan->size;
  const double scale = plan->scale;
  if (start < 0 || start + plan->size > plan->length) {
    GA_TEAM_FOR(i, plan->size) {
      piece[i] = start + i >= 0 && start + i < plan->length ? x[start + i] * window[i] * scale : 0;
    }
    return;
  }
  double total = 0;
  if (plan->centred) {
    GA_TEAM_ADDING(i, plan->size, total) {
      total += x[start + i];
    }
  }
  const double mean = ga_team_sum(total) / (double)plan->size;
  GA_TEAM_EACH(i, plan->size) {
    piece[i] = (x[start + i] - mean) * window[i] * scale;
  }
}

// The one-sided spectrum counts each bin for its mirror image too.
GA_RULE void ga_add_power(const ga_framing *plan, int64_t channel, int64_t tile) {
  const int64_t bins = ga_frame_bins(plan);
  const int64_t low = tile * GA_FRAME_BINS;
  const int64_t width = ga_smaller(GA_FRAME_BINS, bins - low);
  const int64_t begin = ga_larger(plan->first, channel * plan->frames);
  const int64_t end = ga_smaller(plan->first + plan->count, (channel + 1) * plan->frames);
  double sums[GA_FRAME_BINS] = {0};
  for (int64_t frame = begin; frame < end; frame++) {
    const double *z = plan->spectra + 2 * ((frame - plan->first) * bins + low);
    GA_TEAM_EACH(i, width) {
      sums[i] += z[2 * i] * z[2 * i] + z[2 * i + 1] * z[2 * i + 1];
    }
  }
  double *out = plan->out + channel * bins + low;
  GA_TEAM_FOR(i, width) {
    const double earlier = begin > channel * plan->frames ? out[i] : 0;
    out[i] = earlier + sums[i] * (ga_is_unpaired(plan, low + i) ? 1 : 2);
  }
}

// cuFFT's answer is undefined unless the unpaired bins are real.
GA_RULE void ga_copy_spectrum(const ga_framing *plan, int64_t item) {
  const int64_t parts = 2 * ga_frame_bins(plan);
  const int64_t last_real = plan->size % 2 == 0 ? parts - 1 : 1;
  const double *from = plan->signal + (plan->first + item) * parts;
  double *to = plan->spectra + item * parts;
  GA_TEAM_EACH(i, parts) {
    to[i] = i == 1 || i == last_real ? 0 : from[i];
  }
}

// A member adds to the same samples for every frame, so none waits for another.
GA_RULE void ga_join_frames(const ga_framing *plan, int64_t channel, int64_t tile) {
  const int64_t low = tile * GA_FRAME_SAMPLES;
  const int64_t width = ga_smaller(GA_FRAME_SAMPLES, plan->length - low);
  const int64_t at = low + plan->lead;
  const int64_t size = plan->size;
  const int64_t end = ga_smaller((at + width - 1) / plan->hop + 1, plan->frames);
  double sums[GA_FRAME_SAMPLES];
  double weights[GA_FRAME_SAMPLES];
  GA_TEAM_EACH(i, width) {
    sums[i] = 0;
    weights[i] = 0;
  }
  for (int64_t frame = at < size ? 0 : (at - size) / plan->hop + 1; frame < end; frame++) {
    const double *piece = plan->pieces + (channel * plan->frames + frame - plan->first) * size;
    const int64_t shift = at - frame * plan->hop;
    const int64_t from = ga_larger(-shift, 0);
    const int64_t to = ga_smaller(width, size - shift);
    GA_TEAM_WITHIN(i, from, to) {
      const double weight = plan->window[shift + i];
      sums[i] += piece[shift + i] * weight;
      weights[i] += weight * weight;
    }
  }
  double *out = plan->out + channel * plan->length + low;
  GA_TEAM_EACH(i, width) {
    out[i] = sums[i] * plan->scale / weights[i];
  }
}

GA_RULE void ga_framing_item(const ga_framing *plan, int64_t item) {
  if (plan->step == GA_CUT_FRAMES) {
    ga_cut_frame(plan, item);
  } else if (plan->step == GA_COPY_SPECTRA) {
    ga_copy_spectrum(plan, item);
  } else {
    const int64_t tiles = ga_items_in_channel(plan);
    const int64_t channel = plan->first / plan->frames + item / tiles;
    if (plan->step == GA_JOIN_FRAMES) {
      ga_join_frames(plan, channel, item % tiles);
    } else {
      ga_add_power(plan, channel, item % tiles);
    }
  }
}

#endif
