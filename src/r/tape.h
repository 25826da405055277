// The tape on which a gradient's function records its steps. backward.c works through them.
//
// A step is an R list, and its place on the tape is the slot of the value that it made. A tracked
// array holds only that slot, so a step keeps nothing alive but what its rule will read.
#ifndef GA_R_TAPE_H
#define GA_R_TAPE_H

#include "r/glue.h"

enum {
  GA_RULE_NAME,
  GA_SLOTS,
  GA_OPERANDS,
  GA_VALUE,
  GA_SIZES,
  GA_DIMS,
  GA_LIGHT,
  GA_DEVICE,
  GA_ARGUMENTS,
  GA_STEP_FIELDS
};

// The slot of a value from a tape that is not the open one.
#define GA_STALE_SLOT (-1)

extern bool ga_r_tape_is_open;

// Whether the running entry point may use tracked elements, since the tape knows what it does.
extern bool ga_r_may_use_tracked;

// 0 unless `x` is tracked and a tape is open.
int ga_r_slot(SEXP x);

// Whether the value of one of our vectors is on the open tape.
bool ga_r_is_live(const ga_handle *handle);

// Whether `x`, or anything in it if it is a list, has a slot.
bool ga_r_holds_tracked(SEXP x);

// Whether each of a list's values would be plain, were no gradient being taken.
bool ga_r_stand_for_plain(SEXP operands);

// Raises the error for a gradient that would be lost. `name` is the operation, or null.
_Noreturn void ga_r_refuse_loss(const char *name);

// Whether base R would do better on `x` than the device: it is small, and not on a GPU.
bool ga_r_is_light(SEXP x);

// The elements of one of our vectors with no attributes, whether or not it is tracked.
SEXP ga_r_untracked_elements(SEXP vector);

// `x` as a rule may read it later, whatever happens to `x`. `is_flat` drops its attributes.
SEXP ga_r_kept(SEXP x, bool is_flat);

// The bit for a step's result, among those for its operands.
#define GA_READS_VALUE (1u << 31)
#define GA_READS_ALL UINT32_MAX

typedef struct {
  SEXP rule;      // a string
  SEXP operands;  // a list
  SEXP arguments; // a list of whatever else the rule needs
  uint32_t reads;
  bool is_flat;
} ga_recording;

// Adds a step, and gives `value` as a tracked array. An array must be one that nothing else holds.
SEXP ga_r_record(const ga_recording *step, SEXP value);

// The step in a slot, or NULL if it has been released. `releases` takes it off the tape.
SEXP ga_r_tape_step(SEXP tape, int slot, bool releases);

// ---- recording.c ----

#define GA_ENTRY_ID(name, count) GA_ENTRY_##name,
typedef enum { GA_ENTRY_POINTS(GA_ENTRY_ID) GA_ENTRY_COUNT } ga_entry;

// Runs an entry point while a tape is open.
SEXP ga_r_watch(ga_entry entry, SEXP (*run)(const SEXP *arguments), const SEXP *arguments);

#endif
