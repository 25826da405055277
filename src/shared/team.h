// A team works on one item together: a warp on a GPU, and one thread's vector lanes on the CPU.
// Rules that are written with these serve both. A kernel includes common.cu first.
#ifndef GA_SHARED_TEAM_H
#define GA_SHARED_TEAM_H

#include "shared/base.h"

#define GA_PRAGMA(text) _Pragma(#text)

#ifdef __CUDACC_RTC__

// Shares the numbers under `count` among the members.
#define GA_TEAM_FOR(i, count) for (int64_t i = ga_lane(); i < (count); i += GA_WARP)

// The same, for a body that has no loop of its own; and for one that also adds to some variables.
#define GA_TEAM_EACH(i, count) GA_TEAM_FOR(i, count)
#define GA_TEAM_ADDING(i, count, ...) GA_TEAM_FOR(i, count)

// The same, for the numbers from `begin` up to `end`. A number always goes to the same member.
#define GA_TEAM_WITHIN(i, begin, end)                                                              \
  for (int64_t i = (begin) + ((ga_lane() - (begin)) & (GA_WARP - 1)); i < (end); i += GA_WARP)

// Every member must call the next three.
GA_RULE double ga_team_sum(double own) {
  return ga_sum_lanes(own);
}

GA_RULE double ga_team_max(double own) {
  for (int distance = GA_WARP / 2; distance > 0; distance /= 2) {
    own = fmax(own, __shfl_xor_sync(GA_ALL_LANES, own, distance));
  }
  return own;
}

// After it, each member sees what the others have stored.
GA_RULE void ga_team_meet(void) {
  __syncwarp();
}

GA_RULE bool ga_team_leads(void) {
  return ga_lane() == 0;
}

#else

// NOLINTBEGIN(bugprone-macro-parentheses): `i` is a name to declare.
#define GA_TEAM_FOR(i, count) for (int64_t i = 0; i < (count); i++)
#define GA_TEAM_WITHIN(i, begin, end) GA_PRAGMA(omp simd) for (int64_t i = (begin); i < (end); i++)
// NOLINTEND(bugprone-macro-parentheses)
#define GA_TEAM_EACH(i, count) GA_PRAGMA(omp simd) GA_TEAM_FOR(i, count)
#define GA_TEAM_ADDING(i, count, ...)                                                              \
  GA_PRAGMA(omp simd reduction(+ : __VA_ARGS__)) GA_TEAM_FOR(i, count)

GA_RULE double ga_team_sum(double own) {
  return own;
}

GA_RULE double ga_team_max(double own) {
  return own;
}

GA_RULE void ga_team_meet(void) {
}

GA_RULE bool ga_team_leads(void) {
  return true;
}

#endif

#endif
