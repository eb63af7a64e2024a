/* Chips and slices by the names that people use: v5p-256, "TPU v3-8", v6e8, "2 x v6e-8",
 * "v5p 4x8x8", trillium, ct5p-hightpu-4t, colab. */
#ifndef PP_MACHINE_SLICE_NAME_H
#define PP_MACHINE_SLICE_NAME_H

#include "machine/slice.h"

/* What a name says. Whatever it leaves out is zero. */
typedef struct {
  const pp_chip *chip;
  int chips;
  pp_shape shape;
  int slices;
  pp_label assumption; /* For a name such as "colab", whose meaning changes over time. */
} pp_slice_name_parts;

pp_status pp_slice_name_parse(const pp_catalogue *catalogue, const char *text,
                              pp_slice_name_parts *out_parts, pp_error *err);

/* For a name that must be a chip's alone. */
pp_status pp_chip_find(const pp_catalogue *catalogue, const char *text, const pp_chip **out_chip,
                       pp_error *err);

/* Marks each chip of a list such as "v5p,v6e", by its place in the catalogue. */
pp_status pp_chips_find(const pp_catalogue *catalogue, const char *names, bool *wanted,
                        pp_error *err);

#endif
