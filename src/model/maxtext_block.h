/* What MaxText builds for one decoder_block. The facts are those of MaxText 0.2.7:
 * configs/base.yml, configs/types.py and a file in models/ for each block. */
#ifndef PP_MODEL_MAXTEXT_BLOCK_H
#define PP_MODEL_MAXTEXT_BLOCK_H

#include "model/maxtext_facts.h"
#include "model/reading.h"

/* What a decoder_block reads beyond the common settings, and what it cannot do. */
enum {
  PP_BLOCK_EXPERTS = 1 << 0,
  PP_BLOCK_MAY_BE_DENSE = 1 << 1,
  PP_BLOCK_EXPERTS_AS_WIDE_AS_MLP = 1 << 2,
  PP_BLOCK_SHARED_EXPERTS = 1 << 3,
  PP_BLOCK_LATENT = 1 << 4,      /* And dense layers first. */
  PP_BLOCK_CHUNKS = 1 << 5,      /* Attention within chunks. */
  PP_BLOCK_INTERLEAVES = 1 << 6, /* Dense layers between those with experts. */
  PP_BLOCK_PAIRS = 1 << 7,       /* Each layer that it counts is two. */
  PP_BLOCK_CYCLES = 1 << 8,      /* It must be told the period of its layers. */
  PP_BLOCK_UNGROUPED = 1 << 9,   /* It ignores base_num_kv_heads. */
  PP_BLOCK_UNSCANNED = 1 << 10,
  PP_BLOCK_GENERAL = 1 << 11, /* The first choice for a family that has no block of its own. */
  PP_BLOCK_PLAIN_ATTENTION = 1 << 12, /* It has no flash kernel. */
  PP_BLOCK_DEEPSEEK = PP_BLOCK_EXPERTS | PP_BLOCK_SHARED_EXPERTS | PP_BLOCK_LATENT
};

typedef struct {
  const char *name;
  const char *families; /* The Hugging Face model_types that it implements, "a|b"; or NULL. */
  unsigned traits, features;
  pp_switch switches[4];
  int window_period;      /* Every so many layers have full attention; 0 for all. */
  const char *activation; /* Of its MLP, where that is not silu. */
  /* A model_name to override, where the block works properly only under one of its own. */
  const char *carrier;
  /* For a model that is another decoder_block with some settings turned on. */
  const char *variant_of;
  bool (*is_chosen)(const json_object *settings);
  const pp_default *defaults; /* Of the keys that `build` reads. */
  pp_builder *build;          /* NULL for a plain transformer. */
  pp_maxtext_manners manners;
} pp_maxtext_block;

static inline const char *pp_decoder_block_of(const pp_maxtext_block *block) {
  return block->variant_of ? block->variant_of : block->name;
}

static inline bool pp_is_turned_on(const json_object *settings, const char *key) {
  return json_object_get_boolean(pp_json_get(settings, key));
}

/* Shorthands for tables of blocks. */
/* clang-format off */
#define PP_POST_NORM_SWITCHES \
  {"use_post_attn_norm", PP_NORM_AFTER_ATTENTION}, {"use_post_ffw_norm", PP_NORM_AFTER_MLP}
#define PP_ROUTER_BIAS_SWITCH {"routed_bias", PP_ROUTER_BIAS}
#define PP_QK_NORM_SWITCH {"use_qk_norm", PP_QK_NORM}
#define PP_GATED_GELU .activation_residuals = 4
/* An indexer has a wq_b too, which is not trained. */
#define PP_LATENT_MODULES "self_attention/(query|wq_a|wq_b|wkv_a|wkv_b|out)|wi_0|wi_1|wo"
#define PP_COMPRESSED_MODULES "self_attention/(wq_a|wq_b|wkv|o_a_proj|o_b_proj)|wi_0|wi_1|wo"
/* clang-format on */

#endif
