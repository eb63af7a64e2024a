/* What a tensor in an out-of-memory report is. Names decide where there are any, else shapes. */
#include "diagnose/text/memory_report.h"

enum { SMALLEST_VOCABULARY = 30000, LARGEST_VOCABULARY = 600000 };
enum { SHORTEST_NAMED_SEQ = 128, SHORTEST_UNNAMED_SEQ = 512, WIDEST_MODEL = 20480 };
enum { WIDEST_HEAD = 1000, WIDEST_LAYER = 65535, ROUND_WIDTH = 4096 };

/* Tokens times a batch make round numbers too, so an unnamed axis must be no power of two. */
static bool is_vocabulary(int64_t size, double vocabulary, bool is_named) {
  if (vocabulary > 0 && (double)size == vocabulary)
    return true;
  /* A width is a multiple of a large power of two, as few vocabularies are. */
  if (!is_named && size <= WIDEST_LAYER && size % ROUND_WIDTH == 0)
    return false;
  return size >= SMALLEST_VOCABULARY && size <= LARGEST_VOCABULARY &&
         (is_named || (size & (size - 1)) != 0);
}

static const char feed_forward_names[] = "_proj|mlp|ffn|feed_forward|intermediate|/wi_0|/wi_1|/wi/"
                                         "|/wo/|/fc1|/fc2|/w1/|/w3/|gating_einsum|experts";

static const char convolution_names[] = "conv1d|conv2d|conv3d|conv_general|aten__convolution";

/* Sequences by tokens by a power of two that no layer is as wide as, or in the loss's f32. */
static bool looks_like_logits(const pp_array *array, pp_passage names, double vocabulary,
                              bool is_loss) {
  int64_t last = array->dims[array->rank - 1], before = array->dims[array->rank - 2];
  if (last == before || (!is_loss && (pp_passage_has_any(names, feed_forward_names) ||
                                      pp_passage_has_any(names, convolution_names))))
    return false;
  bool is_too_wide = array->rank == 3 && last >= 4 * before &&
                     (last > WIDEST_LAYER || (array->bits == 32 && array->dims[0] > 1)) &&
                     !pp_passage_has_any(names, "attention|attn");
  bool is_transposed =
      array->rank == 2 && last > WIDEST_MODEL && is_vocabulary(before, vocabulary, false);
  return is_transposed || is_vocabulary(last, vocabulary, is_loss || is_too_wide);
}

static bool is_named_scores(pp_passage names) {
  return pp_passage_has_any(names, "qk/|qk)|hqk|attn_weights|attention_weights|attn_logits|"
                                   "attention_logits|scores") ||
         (pp_passage_has_any(names, "attention|attn") && pp_passage_has_any(names, "softmax"));
}

static bool looks_like_scores(const pp_array *array, pp_passage entry, pp_passage names) {
  int64_t queries = array->dims[array->rank - 2], keys = array->dims[array->rank - 1];
  if (pp_passage_has_any(names, feed_forward_names) ||
      pp_passage_has_any(names, convolution_names) ||
      pp_passage_has_any(names, "dense|/query/|/key/|/value/|/out/|qkv|norm/|norm_|layernorm|"
                                "layer_norm|rmsnorm|rms_norm|relu|gelu|pool|resize|upsampl"))
    return false;
  if (is_named_scores(names))
    return keys >= SHORTEST_NAMED_SEQ;
  /* A scan stacks each layer's input, and a model may be as wide as its sequences are long. */
  bool is_stack = array->rank == 4 && array->bits == 16 &&
                  pp_passage_has_any(entry, "allocatebuffer|broadcast_in_dim|dynamic_update_slice");
  if (pp_passage_has_any(names, "attention|attn|softmax") && !is_stack) {
    /* Beside an axis of heads, only keys make a last axis that no head is as wide as. */
    if (array->rank >= 4 && keys > WIDEST_HEAD && queries >= SHORTEST_NAMED_SEQ)
      return true;
    for (int dim = 0; dim + 1 < array->rank; dim++) {
      if (array->dims[dim] == keys && keys >= SHORTEST_NAMED_SEQ)
        return true;
    }
  }
  /* Images are square too, but XLA tiles them by batch and channel. */
  bool is_tiled_by_tokens = array->tile_rank == 0 || array->minor_to_major[0] >= array->rank - 2;
  return array->rank >= 3 && queries == keys && keys >= SHORTEST_UNNAMED_SEQ && !is_stack &&
         is_tiled_by_tokens;
}

/* A matrix that ends in the vocabulary may be the head's weight, or its gradient. */
static bool could_be_the_head(const pp_array *array) {
  return array->rank == 2 && array->dims[0] <= WIDEST_MODEL;
}

/* Wide layers look like logits. Stacked weights, images, and the activations of a model that is as
 * wide as its sequences are long, look like scores. */
static bool is_guess(const pp_allocation *allocation, pp_passage names, double vocabulary,
                     bool is_loss) {
  const pp_array *array = &allocation->array;
  if (!allocation->has_shape || array->rank < 2)
    return true;
  int64_t last = array->dims[array->rank - 1];
  /* Widths are round in binary, and counts of samples in decimal. The loss is taken in f32. */
  bool is_odd = array->bits == 32 && last % 512 != 0 && last % 100 != 0 &&
                is_vocabulary(last, vocabulary, false);
  if (allocation->role == PP_CAUSE_LOGITS)
    return could_be_the_head(array) || !((double)last == vocabulary || is_odd ||
                                         (is_loss && is_vocabulary(last, vocabulary, true)));
  if (allocation->role == PP_CAUSE_ATTENTION_SCORES)
    return !is_named_scores(names) && last <= WIDEST_MODEL &&
           !(array->rank >= 4 && pp_passage_has_any(names, "attention|attn|softmax"));
  return false;
}

void pp_allocation_classify(pp_allocation *allocation, pp_passage entry, double vocabulary) {
  const pp_array *array = &allocation->array;
  /* The label goes on to list operands, whose names say nothing of this tensor. */
  pp_passage names = pp_passage_before(pp_passage_before(entry, "xla label"), "unpadded size");
  int rank = allocation->has_shape ? array->rank : 0;
  bool is_loss =
      pp_passage_has_any(names, "logit|lm_head|entropy|log_softmax|logsoftmax|xent|loss/|"
                                "one_hot|onehot|vocab|unembed|logprobs|log_probs|logps");
  bool is_weight =
      pp_passage_has_any(entry, "= parameter(|} parameter(|type: parameter|type: argument") ||
      pp_passage_has_any(names, "params[|params.|params/|initializer|jit(init");
  allocation->is_gathered = pp_passage_has_any(entry, "label: all-gather|label: %all-gather");
  allocation->is_table =
      rank == 2 && array->dims[1] <= WIDEST_MODEL && array->dims[1] >= 8 &&
      (pp_passage_has_any(names, "embed")
           ? array->dims[0] >= SMALLEST_VOCABULARY
           : is_vocabulary(array->dims[0], vocabulary, false) && array->dims[0] % 512 != 0);
  const struct {
    bool holds;
    pp_cause role;
  } signs[] = {
      {pp_passage_has_any(
           names, "adam|opt_state|optimizer|optax|adafactor|apply_gradients|apply_updates|exp_avg"),
       PP_CAUSE_OPTIMIZER_STATE},
      {pp_passage_has_any(names, "kv_cache") ||
           pp_passage_has_any(entry, "copy(kv_cache|copy(%kv_cache|label: kv_cache"),
       PP_CAUSE_KV_CACHE},
      {is_weight || allocation->is_table, PP_CAUSE_REPLICATED_PARAMETERS},
      {allocation->is_gathered && rank == 2 && could_be_the_head(array), PP_CAUSE_GATHERED_WEIGHTS},
      {rank >= 2 && is_named_scores(names) && looks_like_scores(array, entry, names),
       PP_CAUSE_ATTENTION_SCORES},
      {rank >= 2 && looks_like_logits(array, names, vocabulary, is_loss), PP_CAUSE_LOGITS},
      {rank >= 2 && looks_like_scores(array, entry, names), PP_CAUSE_ATTENTION_SCORES},
      {pp_passage_has_any(names, "logits|lm_head|cross_entropy"), PP_CAUSE_LOGITS},
      {pp_passage_has_any(names, "cached_key|cached_value|past_key|/cache/"), PP_CAUSE_KV_CACHE},
      {allocation->is_gathered, PP_CAUSE_GATHERED_WEIGHTS},
      {true, PP_CAUSE_ACTIVATIONS}};
  size_t first = 0;
  while (!signs[first].holds)
    first++;
  allocation->role = signs[first].role;
  allocation->is_guess = is_guess(allocation, names, vocabulary, is_loss);
}
