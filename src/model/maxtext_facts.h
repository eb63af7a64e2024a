/* What decides the meshes, kernels and trainers with which MaxText can run a model. They are worked
 * out once, as the model is read, because the search asks about every layout. */
#ifndef PP_MODEL_MAXTEXT_FACTS_H
#define PP_MODEL_MAXTEXT_FACTS_H

#include "graph/graph.h"

/* How a decoder_block trains, where it departs from the plain one. Each shows in its traced step.
 */
typedef struct {
  bool has_muon;
  bool is_dropless;        /* Its experts take no capacity. */
  bool always_remats;      /* It takes the policy "none" for "full". */
  bool remats_only_scans;  /* Unrolled, it ignores the policy. */
  bool has_sinks;          /* Whatever its settings say. */
  bool has_unnamed_inputs; /* So no policy offloads them. */
  /* Gated DeltaNet. It takes a sequence in shards if they are in order, needs a rule of its own to
   * be sharded by tp, and has one matrix for attention's queries and gate. */
  bool has_gated_delta;
  /* These mean what they do in frameworks/habits.h. A count of 0 is the usual one. */
  bool nests_scans, scans_singly, hides_inner_inputs, keeps_inputs_twice, weighs_expert_inputs;
  double norm_residuals, activation_residuals, value_residuals, router_residuals;
  /* Whether a layer of this kind starts a turn of the scan; NULL where the turns are equal. */
  bool (*starts_turn)(unsigned kind);
  /* A custom remat policy keeps some of a tensor's values only under this other name. */
  struct {
    const char *name;
    pp_tensor tensor;
  } alias;
  const char *adapted_modules; /* The ends of their paths, "a|b"; NULL for the usual ones. */
  const char *dpo_models;      /* The model_names that its DPO trainer takes, "a|b*"; or NULL. */
} pp_maxtext_manners;

typedef struct {
  pp_maxtext_manners manners;
  const char *block; /* Its decoder_block, a static text; NULL if MaxText has no such model. */
  int weight_unit;   /* Divides every side that fsdp, cp and ep shard together. */
  int tensor_unit;   /* Divides every side that tp shards. */
  int query_heads, key_value_heads; /* The fewest that a layer has. */
  int experts, experts_per_token, expert_width;
  int cycle_layers;     /* The most that one turn of its scan runs. */
  int turns;            /* Of its scans, with one for each layer that is outside them. */
  double scanned_share; /* Of its layers. */
  int staged_layers;    /* That a pipeline divides; 0 if its stages would be another model. */
  bool has_latent_attention, has_local_attention, has_sinks, has_expert_biases;
  bool has_plain_mlp; /* Of two matrices, whose first output has a name of its own. */
  bool fuses_qkv;     /* One matrix makes queries, keys and values. */
  bool has_recurrence, selects_keys;
  bool has_dpo;
  bool predicts_ahead;
  bool cannot_scan, has_no_flash;
  bool has_indexer;       /* Of the flash kernels, only Tokamax's takes its mask. */
  bool is_m3;             /* Only that back end builds it. */
  double carried_streams; /* Copies of the stream that its scan keeps, for each layer. */
  double handed_streams;  /* What each layer is handed beside the stream, in the stream's widths. */
  bool sets_job_options;  /* Its file there fixes some of the job, unless it is overridden. */
} pp_maxtext_facts;

enum { PP_MAXTEXT_NUMERICS = 17 };

/* The values of the options that maxtext_numerics.c lists; empty where one is not known. */
typedef struct {
  char values[PP_MAXTEXT_NUMERICS][26];
  const char *difference; /* What MaxText cannot be told to compute; static, or NULL. */
} pp_maxtext_numerics;

#endif
