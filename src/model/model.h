/* A model: its graph, and a few facts to show. Nothing after the readers knows a family, so a new
 * architecture needs only to build its graph. */
#ifndef PP_MODEL_MODEL_H
#define PP_MODEL_MODEL_H

#include "base/text.h"
#include "graph/graph.h"
#include "model/maxtext_facts.h"
#include "model/quantization.h"
#include <stdbool.h>

typedef enum {
  PP_MODEL_DECODER,
  PP_MODEL_ENCODER,
  PP_MODEL_ENCODER_DECODER, /* Source and target are both `seq` tokens long. */
  PP_MODEL_IMAGE_TRANSFORMER,
  PP_MODEL_CONVOLUTIONAL,
  PP_MODEL_DIFFUSION /* `seq` is the patches of a video, and there is no vocabulary. */
} pp_model_kind;

typedef struct {
  char text[512];
} pp_note;

/* Plain data: copy it freely. */
typedef struct {
  pp_label name;   /* For display: a built-in name, or the file's. */
  pp_label family; /* Hugging Face's model_type, or MaxText's decoder_block. */
  pp_quantization quantization;
  pp_model_kind kind;
  int width;          /* Of the residual stream, and of the head's input. */
  int longest_tokens; /* The context that the config states; 0 if it does not. */
  int image_tokens;   /* Image models ignore `seq`: a ViT's patches and class token, 1 for a
                         convolutional net. */

  int traced_batch; /* The examples with which a user's own model was traced; else 0. */

  int tokens_of_an_image; /* That its vision tower puts in the sequence; 0 without one. */

  int head_outputs;  /* The vocabulary, or the classes; 0 for no head. */
  bool head_is_tied; /* Its matrix is the token embedding, and is not counted again. */

  /* What makes MaxText build this model: "model_name=llama3.1-70b", or its shape options. Empty if
   * MaxText has no such model. Only shell-safe characters, or quoted. */
  char maxtext_options[2048];
  pp_maxtext_facts maxtext;
  pp_maxtext_numerics maxtext_numerics;
  pp_note note; /* Sentences that the user should know, such as a vision tower left out. */
  pp_graph graph;
} pp_model;

static inline bool pp_model_reads_images(const pp_model *model) {
  return model->kind == PP_MODEL_IMAGE_TRANSFORMER || model->kind == PP_MODEL_CONVOLUTIONAL;
}

/* As published: without towers, or the layers that predict ahead. */
double pp_model_parameters(const pp_model *model);
/* The same, less the experts that a token skips and the layers' tables of n-grams. */
double pp_model_active_parameters(const pp_model *model);
double pp_model_tower_parameters(const pp_model *model);

int pp_model_text_nodes(const pp_model *model);     /* Its first nodes: all but those of towers. */
int pp_model_layers_ahead(const pp_model *model);   /* Of multi-token prediction. */
int pp_model_routed_experts(const pp_model *model); /* 0 for a dense model. */
bool pp_model_has_tensor(const pp_model *model, pp_tensor tensor);
bool pp_model_has_op(const pp_model *model, pp_op op);
bool pp_model_has_region(const pp_model *model, pp_region_role role);

/* Whether a pipeline's stages divide the region. The few dense layers before many with experts are
 * held by every stage, as is all that is not a layer. */
bool pp_region_is_staged(const pp_graph *graph, const pp_region *region);
int pp_model_stacked_layers(const pp_model *model); /* Those that the stages divide. */

/* Appends a sentence to the model's note. */
void pp_model_add_note(pp_model *model, const char *format, ...) PP_PRINTF(2);

/* Whether two models cost the same without images, whatever their names. */
bool pp_model_same_shape(const pp_model *a, const pp_model *b);

/* Loads a built-in name, a config.json or its folder, a MaxText yml, "-" for standard input, or a
 * Hugging Face name (fetched once, then cached). */
pp_status pp_model_load(const char *source, pp_model *out_model, pp_error *err);

/* The same for a config's text, which came from `path`. */
pp_status pp_model_read(const char *text, const char *path, pp_model *model, pp_error *err);

#endif
