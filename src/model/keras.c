#include "model/keras.h"

#include "base/settings.h"
#include "model/traced.h"
#include <ctype.h>
#include <math.h>

enum { MOST_RANK = 8, MOST_TAPS = 4096 };

/* Layers with no matmul and no weights to train. */
static const char light_layers[] =
    "Activation|ActivityRegularization|Add|Average|Maximum|Minimum|Multiply|Subtract|Concatenate|"
    "*Pooling1D|*Pooling2D|*Pooling3D|Cropping*|ZeroPadding*|UpSampling*|*Dropout|SpatialDropout*|"
    "GaussianNoise|ELU|LeakyReLU|PReLU|ReLU|Softmax|Flatten|Reshape|Permute|RepeatVector|Identity|"
    "Masking|Normalization|UnitNormalization|Rescaling|Resizing|CenterCrop|Rand*|AugMix|CutMix|"
    "MixUp|AutoContrast|Equalization|Solarization|CategoryEncoding|Discretization|Hash*|*Lookup|"
    "TextVectorization|Dot|InputLayer";
static const char heavy_operations[] =
    "Matmul|Einsum|Dot|Tensordot|Inner|*Conv|ConvTranspose|*Attention|Scan|Map|*Loop";

/* Without the batch. */
typedef struct {
  int rank;
  double dims[MOST_RANK];
} shape;

typedef struct {
  pp_traced_step trace;
  bool follows_training; /* An earlier layer is trained, so gradients pass through this one. */
  const char *flaw;      /* Why the layer in hand cannot be read. */
  pp_error *err;
} reader;

typedef struct {
  const char *kind;
  json_object *stored, *config;
  double calls;     /* In one step. */
  double positions; /* That a wrapper applies it at. */
  bool is_trained;
} layer;

static double whole(reader *r, const json_object *value) {
  double number = json_object_is_type(value, json_type_int) ? json_object_get_double(value) : 0;
  if (number >= 1 && number <= 1e9)
    return number;
  r->flaw = "has a size that the config leaves open; save the model with a fixed input shape";
  return 1;
}

static double size_of(reader *r, const layer *l, const char *key) {
  return whole(r, pp_json_get(l->config, key));
}

static double size_or(reader *r, const layer *l, const char *key, double otherwise) {
  return pp_json_get(l->config, key) ? size_of(r, l, key) : otherwise;
}

static bool is_on(const layer *l, const char *key) {
  return !pp_json_get(l->config, key) || json_object_get_boolean(pp_json_get(l->config, key));
}

static shape read_shape(reader *r, const json_object *list, size_t first) {
  shape read = {0};
  if (pp_json_length(list) == 0 || pp_json_length(list) > MOST_RANK)
    r->flaw = "does not state its input's shape; save the built model with Keras 3";
  for (size_t i = first; i < pp_json_length(list) && read.rank < MOST_RANK; i++)
    read.dims[read.rank++] = whole(r, json_object_array_get_idx(list, i));
  return read.rank > 0 ? read : (shape){1, {1}};
}

/* `name` is that of the argument, for a layer that has several. */
static shape input_of(reader *r, const layer *l, const char *name) {
  json_object *built = pp_json_get(l->stored, "build_config");
  json_object *list = pp_json_get(pp_json_get(built, "shapes_dict"), name);
  list = list ? list : pp_json_get(built, "input_shape");
  return read_shape(r,
                    pp_json_length(list) && pp_json_length(json_object_array_get_idx(list, 0))
                        ? json_object_array_get_idx(list, 0)
                        : list,
                    1);
}

static double width_of(shape input) {
  return input.dims[input.rank - 1];
}

static double elements_of(shape input) {
  double elements = 1;
  for (int i = 0; i < input.rank; i++)
    elements *= input.dims[i];
  return elements;
}

static double rows_of(shape input) {
  return elements_of(input) / width_of(input);
}

static void add_weights(reader *r, const layer *l, double count) {
  r->trace.parameters += count;
  r->follows_training |= l->is_trained && count > 0;
}

static void add_matmul(reader *r, const layer *l, pp_traced_matmul matmul, int gradients) {
  *(matmul.has_weight ? &matmul.rows : &matmul.blocks) *= l->positions;
  matmul.runs *= l->calls;
  pp_traced_step_add(&r->trace, matmul);
  matmul.runs *= gradients, matmul.is_backward = true;
  pp_traced_step_add(&r->trace, matmul);
}

/* `passes` says whether its input needs a gradient. */
static void add_dense(reader *r, const layer *l, double rows, double depth, double columns,
                      bool passes) {
  add_matmul(r, l, (pp_traced_matmul){1, rows, depth, columns, .runs = 1, .has_weight = true},
             passes + l->is_trained);
  add_weights(r, l, (depth + is_on(l, "use_bias")) * columns);
}

static void read_dense(reader *r, const layer *l) {
  shape input = input_of(r, l, "");
  add_dense(r, l, rows_of(input), width_of(input), size_of(r, l, "units"), r->follows_training);
}

/* Of "abc,cd->abd", with or without a leading "...". */
static void read_einsum(reader *r, const layer *l) {
  const char *left = pp_json_text(l->config, "equation");
  left += strspn(left, ".");
  size_t left_length = strcspn(left, ",."), kernel_length;
  const char *kernel = left + left_length + (left[left_length] == ',');
  const char *out = kernel + (kernel_length = strcspn(kernel, "-"));
  out += strspn(out, "->.");
  shape input = input_of(r, l, ""),
        output = read_shape(r, pp_json_get(l->config, "output_shape"), 0);
  double blocks = 1, depth = 1, columns = 1;
  for (const char *letter = kernel; letter < kernel + kernel_length; letter++) {
    const char *in_left = memchr(left, *letter, left_length), *in_out = strchr(out, *letter);
    ptrdiff_t dim = in_left  ? input.rank - (left + left_length - in_left)
                    : in_out ? output.rank - (ptrdiff_t)strlen(in_out)
                             : -1;
    if (dim < 0 || !isalpha((unsigned char)*letter))
      r->flaw = "has an equation that podplan does not read";
    else
      *(!in_left ? &columns : in_out ? &blocks : &depth) *= (in_left ? input : output).dims[dim];
  }
  double rows = elements_of(input) / blocks / depth;
  add_matmul(r, l, (pp_traced_matmul){blocks, rows, depth, columns, .runs = 1, .has_weight = true},
             r->follows_training + l->is_trained);
  add_weights(r, l, blocks * (depth + (pp_json_get(l->config, "bias_axes") != NULL)) * columns);
}

typedef struct {
  double channels, pixels;
  double area, live_area; /* As in XLA's count, taps on the padding are no work. */
} window;

static double nth_size(reader *r, const layer *l, const char *key, int n) {
  const json_object *list = pp_json_get(l->config, key);
  return pp_json_length(list) > (size_t)n ? whole(r, json_object_array_get_idx(list, (size_t)n))
                                          : size_or(r, l, key, 1);
}

/* A transposed convolution does the work of the one that leads from its output back. */
static window slide(reader *r, const layer *l, bool is_transposed) {
  shape input = input_of(r, l, "");
  bool channels_first = strcmp(pp_json_text(l->config, "data_format"), "channels_first") == 0;
  const char *padding = pp_json_text(l->config, "padding");
  bool is_valid = strcmp(padding, "valid") == 0, is_causal = strcmp(padding, "causal") == 0;
  window w = {channels_first ? input.dims[0] : width_of(input), 1, 1, 1};
  for (int i = 0; i < input.rank - 1; i++) {
    double side = input.dims[i + channels_first], taps = nth_size(r, l, "kernel_size", i);
    double stride = nth_size(r, l, "strides", i), gap = nth_size(r, l, "dilation_rate", i);
    double reach = (taps - 1) * gap + 1;
    if (is_transposed)
      side = is_valid ? (side - 1) * stride + reach : side * stride;
    double outputs = fmax(1, ceil((side - (is_valid ? reach - 1 : 0)) / stride));
    double pad = is_causal ? reach - 1 : floor(fmax(0, (outputs - 1) * stride + reach - side) / 2);
    double pairs = taps > MOST_TAPS ? taps * outputs : 0;
    for (int tap = 0; tap < taps && taps <= MOST_TAPS; tap++) {
      double offset = tap * gap - pad;
      pairs += fmax(0, fmin(outputs - 1, floor((side - 1 - offset) / stride)) -
                           fmax(0, ceil(-offset / stride)) + 1);
    }
    w.pixels *= outputs, w.area *= taps, w.live_area *= pairs / outputs;
  }
  return w;
}

static void add_convolution(reader *r, const layer *l, window w, double groups, double outputs) {
  add_matmul(r, l,
             (pp_traced_matmul){groups, w.pixels, w.live_area * w.channels / groups,
                                outputs / groups, w.area, .runs = 1, .has_weight = true},
             r->follows_training + l->is_trained);
  add_weights(r, l, w.area * w.channels / groups * outputs);
}

static void read_convolution(reader *r, const layer *l) {
  window w = slide(r, l, strstr(l->kind, "Transpose"));
  double outputs = 0;
  if (!pp_starts_with(l->kind, "Conv")) {
    outputs = w.channels * size_or(r, l, "depth_multiplier", 1);
    add_convolution(r, l, w, w.channels, outputs);
    w = (window){outputs, w.pixels, 1, 1};
  }
  if (!pp_starts_with(l->kind, "Depthwise"))
    add_convolution(r, l, w, size_or(r, l, "groups", 1), outputs = size_of(r, l, "filters"));
  add_weights(r, l, is_on(l, "use_bias") * outputs);
}

static void read_embedding(reader *r, const layer *l) {
  add_weights(r, l, size_of(r, l, "input_dim") * size_of(r, l, "output_dim"));
}

static void read_norm(reader *r, const layer *l) {
  json_object *list = pp_json_find(l->stored, "build_config.input_shape");
  json_object *axes = pp_json_get(l->config, "axis");
  int rank = (int)pp_json_length(list);
  int axis =
      !axes ? -1
            : json_object_get_int(pp_json_length(axes) ? json_object_array_get_idx(axes, 0) : axes);
  axis += axis < 0 ? rank : 0;
  double width =
      whole(r, axis >= 0 && axis < rank ? json_object_array_get_idx(list, (size_t)axis) : NULL);
  add_weights(r, l, width * (is_on(l, "scale") + (is_on(l, "center") && l->kind[0] != 'R')));
}

static void read_recurrence(reader *r, const layer *l) {
  shape input = input_of(r, l, "sequences_shape");
  double units = size_of(r, l, "units"), steps = rows_of(input);
  double gates = units * (l->kind[0] == 'L' ? 4 : l->kind[0] == 'G' ? 3 : 1);
  bool passes = r->follows_training;
  pp_traced_matmul step = {1, 1, width_of(input), gates, .runs = steps, .has_weight = true};
  add_matmul(r, l, step, passes + l->is_trained);
  step.depth = units;
  add_matmul(r, l, step, (passes || l->is_trained) + l->is_trained);
  double biases = is_on(l, "use_bias") * (l->kind[0] == 'G' && is_on(l, "reset_after") ? 2 : 1);
  add_weights(r, l, (width_of(input) + units + biases) * gates);
}

static void read_attention(reader *r, const layer *l) {
  shape query = input_of(r, l, "query_shape"), value = input_of(r, l, "value_shape");
  bool is_grouped = l->kind[0] == 'G', passes = r->follows_training;
  double heads = size_of(r, l, is_grouped ? "num_query_heads" : "num_heads");
  double key_heads = size_or(r, l, "num_key_value_heads", heads);
  double key_width = size_of(r, l, is_grouped ? "head_dim" : "key_dim");
  double value_width = size_or(r, l, "value_dim", key_width);
  double queries = rows_of(query), keys = rows_of(value);
  json_object *stated = pp_json_get(l->config, "output_shape");
  double outputs = pp_json_length(stated) ? elements_of(read_shape(r, stated, 0))
                                          : size_or(r, l, "output_shape", width_of(query));
  size_t axes = pp_json_length(pp_json_get(l->config, "attention_axes"));
  if ((axes > 0 && (int)axes != query.rank - 1) ||
      json_object_get_boolean(pp_json_get(l->config, "use_gate")))
    r->flaw = "has a gate or axes of attention that podplan does not read";
  add_dense(r, l, queries, width_of(query), heads * key_width, passes);
  add_dense(r, l, keys, width_of(value), key_heads * key_width, passes);
  add_dense(r, l, keys, width_of(value), key_heads * value_width, passes);
  int gradients = 2 * r->follows_training;
  add_matmul(r, l, (pp_traced_matmul){heads, queries, key_width, keys, .runs = 1}, gradients);
  add_matmul(r, l, (pp_traced_matmul){heads, queries, keys, value_width, .runs = 1}, gradients);
  add_dense(r, l, queries, heads * value_width, outputs, r->follows_training);
}

static const struct {
  const char *kinds;
  void (*read)(reader *r, const layer *l);
} weighty_layers[] = {
    {"Dense", read_dense},
    {"EinsumDense", read_einsum},
    {"Conv1D*|Conv2D*|Conv3D*|DepthwiseConv*|SeparableConv*", read_convolution},
    {"Embedding", read_embedding},
    {"BatchNormalization|LayerNormalization|GroupNormalization|RMSNormalization", read_norm},
    {"LSTM|GRU|SimpleRNN", read_recurrence},
    {"MultiHeadAttention|GroupedQueryAttention|GroupQueryAttention", read_attention},
};

static pp_status read_layer(reader *r, json_object *stored, const layer *outer);

static pp_status read_inside(reader *r, layer l) {
  const json_object *layers = pp_json_get(l.config, "layers");
  for (size_t i = 0; i < pp_json_length(layers); i++)
    PP_TRY(read_layer(r, json_object_array_get_idx(layers, i), &l));
  if (strcmp(l.kind, "TimeDistributed") == 0)
    l.positions *= input_of(r, &l, "").dims[0];
  bool followed = r->follows_training; /* Both directions read the same input. */
  if (pp_json_get(l.config, "layer"))
    PP_TRY(read_layer(r, pp_json_get(l.config, "layer"), &l));
  if (!pp_json_get(l.config, "backward_layer"))
    return PP_OK;
  r->follows_training = followed;
  return read_layer(r, pp_json_get(l.config, "backward_layer"), &l);
}

/* JSON's depth bounds the recursion. */
static pp_status read_layer(reader *r, json_object *stored, const layer *outer) {
  layer l = {pp_json_text(stored, "class_name"), stored, pp_json_get(stored, "config"),
             outer->calls * fmax(1, (double)pp_json_length(pp_json_get(stored, "inbound_nodes"))),
             .positions = outer->positions};
  l.is_trained = outer->is_trained && is_on(&l, "trainable");
  const char *module = pp_json_text(stored, "module");
  bool is_known = pp_starts_with(module, "keras.src.ops")
                      ? !pp_name_is_among(l.kind, heavy_operations)
                      : pp_name_is_among(l.kind, light_layers);
  if (!pp_name_is_among(module, "keras|keras.*") || pp_starts_with(module, "keras.src.legacy")) {
    is_known = false;
  } else if (pp_name_is_among(l.kind, "Sequential|Functional|Bidirectional|TimeDistributed")) {
    PP_TRY(read_inside(r, l));
    is_known = true;
  }
  for (size_t i = 0; i < PP_COUNT(weighty_layers) && pp_starts_with(module, "keras.layers"); i++) {
    if (pp_name_is_among(l.kind, weighty_layers[i].kinds))
      weighty_layers[i].read(r, &l), is_known = true;
  }
  if (!is_known)
    r->flaw = "cannot be priced without running its code; in Python, give the loaded model to "
              "podplan.compare";
  if (r->flaw)
    return pp_invalid(r->err, "the layer \"%.80s\" (%.60s) %s", pp_json_text(l.config, "name"),
                      l.kind, r->flaw);
  return PP_OK;
}

/* Only the outermost model's inputs are data. One whose size is left open is taken as small. */
static double data_bytes(json_object *config) {
  json_object *layers = pp_json_find(config, "config.layers");
  double bytes = 0;
  for (size_t i = 0; i < pp_json_length(layers); i++) {
    json_object *input = pp_json_get(json_object_array_get_idx(layers, i), "config");
    reader lenient = {0};
    if (pp_json_get(input, "batch_shape"))
      bytes += elements_of(read_shape(&lenient, pp_json_get(input, "batch_shape"), 1)) *
               (strstr(pp_json_text(input, "dtype"), "int8") ? 1 : sizeof(float));
  }
  return bytes;
}

bool pp_keras_recognizes(const json_object *config) {
  return pp_json_get(config, "class_name") && pp_json_get(config, "config");
}

pp_status pp_keras_read(json_object *config, pp_model *model, pp_error *err) {
  if (!pp_json_get(config, "module"))
    return pp_invalid(err, "this model was saved by Keras 2; save it with Keras 3");
  reader r = {.trace = {.batch = 1, .data_bytes = data_bytes(config), .framework = "keras"},
              .err = err};
  pp_status status =
      read_layer(&r, config, &(layer){.calls = 1, .positions = 1, .is_trained = true});
  if (status == PP_OK)
    status = pp_model_of_trace(&r.trace, model, err);
  model->traced_batch = 0;
  pp_traced_step_free(&r.trace);
  return status;
}
