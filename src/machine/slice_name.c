#include "machine/slice_name.h"

#include "base/buffer.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS " -_."
#define DIGITS "0123456789"

static const struct {
  const char *name, *slice;
} notebook_services[] = {{"colab", "v5e-1"}, {"kaggle", "v5e-8"}};

/* Compute Engine's machine types, which end in their chips: ct5p-hightpu-4t. */
static const struct {
  const char *prefix, *chip;
} machine_families[] = {{"ct3-hightpu", "v3"},    {"ct3p-hightpu", "v3"},
                        {"ct4p-hightpu", "v4"},   {"ct5l-hightpu", "v5e"},
                        {"ct5lp-hightpu", "v5e"}, {"ct5p-hightpu", "v5p"},
                        {"ct6e-standard", "v6e"}, {"tpu7x-standard", "tpu7x"}};

/* What follows `prefix` in `text`, ignoring case and separators; NULL if it starts otherwise. */
static const char *after_prefix(const char *text, const char *prefix) {
  for (; *(prefix += strspn(prefix, SEPARATORS)); prefix++, text++) {
    text += strspn(text, SEPARATORS);
    if (tolower((unsigned char)*text) != *prefix)
      return NULL;
  }
  return text;
}

static const char *chip_name(const pp_chip *chip, int index) {
  return index == 0 ? chip->name : chip->aliases[index - 1];
}

/* The chip whose name takes up most of the start of `text`, "TPU" or not. */
static const pp_chip *match_chip(const pp_catalogue *catalogue, const char *text,
                                 const char **out_rest) {
  const pp_chip *best = NULL;
  const char *starts[] = {text, after_prefix(text, "tpu")};
  for (const pp_chip *chip = catalogue->chips; chip < catalogue->chips + catalogue->count; chip++) {
    for (int name = 0; name <= chip->alias_count; name++) {
      for (size_t i = 0; i < PP_COUNT(starts); i++) {
        const char *rest = starts[i] ? after_prefix(starts[i], chip_name(chip, name)) : NULL;
        if (rest && (!best || rest > *out_rest)) {
          best = chip;
          *out_rest = rest;
        }
      }
    }
  }
  return best;
}

static bool names_a_gpu(const char *text) {
  pp_catalogue all;
  const char *rest = "";
  const pp_chip *chip =
      pp_catalogue_load_with_gpus(&all, NULL) == PP_OK ? match_chip(&all, text, &rest) : NULL;
  return chip && pp_chip_is_gpu(chip);
}

static pp_status unknown(const pp_catalogue *catalogue, const char *text, pp_error *err) {
  if (!catalogue->has_gpus && names_a_gpu(text))
    return pp_invalid(err,
                      "'%.80s' is a GPU, and this is for TPUs; estimate, plan, infer, compare and "
                      "goodput take GPUs",
                      text);
  const char *size = strrchr(text, '-');
  size = size && size[1] && !size[1 + strspn(size + 1, DIGITS "x")] ? size : "";
  pp_label typed = pp_label_printf("%.*s", (int)(strlen(text) - strlen(size)), text);
  pp_nearest nearest = {.typed = typed.text};
  pp_buffer chips = {0};
  for (const pp_chip *chip = catalogue->chips; chip < catalogue->chips + catalogue->count; chip++) {
    for (int name = 0; name <= chip->alias_count; name++)
      pp_nearest_offer(&nearest, chip_name(chip, name));
    pp_buffer_join(&chips, ", ", "%s", chip->name);
  }
  for (size_t i = 0; i < PP_COUNT(notebook_services); i++)
    pp_nearest_offer(&nearest, notebook_services[i].name);
  pp_label hint = pp_nearest_hint(&nearest, "");
  pp_status status = pp_invalid(
      err, "'%.80s' is not a known %s%s%s (see `podplan chips`)", text, *size ? "slice" : "chip",
      hint.text[0] ? hint.text : "; the chips are ", hint.text[0] ? size : pp_buffer_text(&chips));
  pp_buffer_free(&chips);
  return status;
}

static pp_status read_size(const char *size, pp_slice_name_parts *parts, pp_error *err) {
  const pp_chip *chip = parts->chip;
  if (size[strspn(size, DIGITS)]) {
    PP_TRY(pp_parse_shape(size, &parts->shape, err));
    PP_TRY(pp_slice_check(&(pp_slice){chip, parts->shape, false, 1}, err));
    parts->chips = (int)pp_shape_size(parts->shape);
    return PP_OK;
  }
  double cores;
  PP_TRY(pp_parse_quantity(size, PP_UNIT_COUNT, 1, 1 << 24, &cores, err));
  parts->chips = ((int)cores + chip->cores_in_name - 1) / chip->cores_in_name;
  pp_shape shape;
  PP_TRY_IN(pp_slice_default_shape(chip, parts->chips, &shape, err), err, "%s-%s", chip->name,
            size);
  if (parts->chips * chip->cores_in_name != cores)
    return pp_invalid(err, "the number in a %s slice's name counts cores, %d a chip; try %s",
                      chip->name, chip->cores_in_name, pp_slice_name(chip, parts->chips).text);
  return PP_OK;
}

/* Reads the "2 x " of "2 x v6e-8", and returns the rest. */
static const char *read_slice_count(const char *text, int *out_slices) {
  size_t digits = strspn(text, DIGITS);
  const char *sign = text + digits + strspn(text + digits, " ");
  size_t sign_length = strncmp(sign, "×", strlen("×")) == 0 ? strlen("×") : strspn(sign, "xX*");
  long slices = strtol(text, NULL, 10);
  if (digits == 0 || sign_length == 0 || slices < 1 || slices > PP_MAX_SLICES)
    return text;
  *out_slices = (int)slices;
  return sign + sign_length;
}

pp_status pp_slice_name_parse(const pp_catalogue *catalogue, const char *text,
                              pp_slice_name_parts *out_parts, pp_error *err) {
  pp_slice_name_parts parts = {0};
  pp_label copy = pp_label_printf("%s", text);
  const char *name = read_slice_count(pp_text_trim(copy.text), &parts.slices), *rest = "";
  for (size_t i = 0; i < PP_COUNT(notebook_services); i++) {
    if (pp_names_match(name, notebook_services[i].name)) {
      name = notebook_services[i].slice;
      parts.assumption = pp_label_printf("%s is taken to be %s; jax.devices() shows what you have",
                                         notebook_services[i].name, name);
    }
  }
  for (size_t i = 0; i < PP_COUNT(machine_families); i++) {
    const char *chips = after_prefix(name, machine_families[i].prefix);
    if (chips && strlen(chips) == 3 && strchr("148", chips[1]) &&
        tolower((unsigned char)chips[2]) == 't') {
      parts.chips = chips[1] - '0';
      name = machine_families[i].chip;
    }
  }
  parts.chip = match_chip(catalogue, name, &rest);
  bool runs_on = *rest == '0'; /* As h1000 does. */
  rest += strspn(rest, SEPARATORS);
  if (!parts.chip || runs_on || (*rest && !strchr(DIGITS, *rest)))
    return unknown(catalogue, text, err);
  if (*rest)
    PP_TRY(read_size(rest, &parts, err));
  if (pp_chip_is_gpu(parts.chip) && parts.slices > 0) { /* "64 x h100", or "4 x h100-8". */
    PP_TRY(read_size(
        pp_label_printf("%.0f", (double)parts.slices * (parts.chips ? parts.chips : 1)).text,
        &parts, err));
    parts.slices = 0;
  }
  *out_parts = parts;
  return PP_OK;
}

pp_status pp_chip_find(const pp_catalogue *catalogue, const char *text, const pp_chip **out_chip,
                       pp_error *err) {
  pp_slice_name_parts parts;
  PP_TRY(pp_slice_name_parse(catalogue, text, &parts, err));
  if (parts.chips || parts.slices)
    return pp_invalid(err, "'%.80s' is a slice; its chip is %s, and --slice takes the whole name",
                      text, parts.chip->name);
  *out_chip = parts.chip;
  return PP_OK;
}

pp_status pp_chips_find(const pp_catalogue *catalogue, const char *names, bool *wanted,
                        pp_error *err) {
  do {
    int length = (int)strcspn(names, ",");
    const pp_chip *chip;
    PP_TRY(pp_chip_find(catalogue, pp_label_printf("%.*s", length, names).text, &chip, err));
    wanted[chip - catalogue->chips] = true;
    names += length;
  } while (*names++);
  return PP_OK;
}
