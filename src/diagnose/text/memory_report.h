/* XLA's out-of-memory messages, and vLLM's refusal of a KV cache. Sizes are of one device, and NaN
 * where the text does not give them. */
#ifndef PP_DIAGNOSE_TEXT_MEMORY_REPORT_H
#define PP_DIAGNOSE_TEXT_MEMORY_REPORT_H

#include "diagnose/diagnosis.h"
#include "diagnose/text/paste.h"
#include "hlo/layout.h"

enum { PP_MAX_ALLOCATIONS = 32 };

typedef struct {
  double bytes, unpadded_bytes;
  bool has_shape;
  pp_array array;
  pp_cause role;    /* What the tensor seems to be, padding aside. */
  bool is_guess;    /* Other tensors have such a shape too, and no name confirms the role. */
  bool is_table;    /* An embedding table. */
  const char *at;   /* Its entry in the paste. */
  bool is_gathered; /* It is the result of an all-gather. */
  pp_label value;   /* The value of the model's graph that has its shape; may be empty. */
  pp_label place;   /* Its source line or its operation; may be empty. */
} pp_allocation;

typedef struct {
  const char *space; /* "hbm", "vmem", "smem", "spmem" or "host"; NULL without a message. */
  const char *at;    /* Its first sentence in the paste. */
  bool at_run_time;
  double needed_bytes, capacity_bytes, exceeded_bytes;
  bool is_scoped; /* The capacity is the limit of one kernel, not the whole VMEM. */
  double reserved_bytes, program_bytes, argument_bytes, output_bytes, shared_bytes;
  double temporary_bytes, padding_bytes, fragmented_bytes, sparsecore_bytes;
  double requested_bytes, free_bytes, reservable_bytes;
  bool loads_program;                            /* The request was for a program's temporaries. */
  pp_allocation allocations[PP_MAX_ALLOCATIONS]; /* Largest first. */
  size_t allocation_count;
  bool lacks_largest; /* The paste starts further down the list. */
  bool has_others;    /* Messages with other figures follow, and were not read. */
} pp_memory_report;

/* `vocabulary` helps to tell logits; 0 if it is not known. */
void pp_memory_report_read(const pp_paste *paste, pp_passage text, double vocabulary,
                           pp_memory_report *out_report);

/* Names the tensor from its shape and from what the report says of it. */
void pp_allocation_classify(pp_allocation *allocation, pp_passage entry, double vocabulary);

typedef struct {
  bool found;
  const char *at;
  bool has_no_room; /* The weights alone fill what vLLM may use. */
  double needed_bytes, available_bytes, longest_tokens, fitting_tokens;
} pp_kv_report;

pp_kv_report pp_kv_report_read(pp_passage text);

#endif
